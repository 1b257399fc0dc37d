"""Tensors, Cells and tracing: turns calls of Python functions into graphs, and remembers their plans."""
