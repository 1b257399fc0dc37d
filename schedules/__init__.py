"""Hand-written schedules: one loop nest for each kernel shape and device. None of them knows an op's name.

Choosing a schedule and sizing its launch must work without TVM, so `codegen` is imported only inside `emit`.
"""
