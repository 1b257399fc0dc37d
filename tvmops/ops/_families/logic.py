"""Logical and bitwise operations, and tests of values."""

from ...frontend.calls.eager import op
from ...library import classify, logic
from .._adapters import logic as adapters
from .._adapting import promoting, wrapping
from .._bind import both_forms, function, methods, operator, primitive

LogicalAnd = primitive("LogicalAnd", logic.logical_and)
LogicalOr = primitive("LogicalOr", logic.logical_or)
LogicalXor = primitive("LogicalXor", logic.logical_xor)
LogicalNot = primitive("LogicalNot", logic.logical_not)
BitwiseAnd, bitwise_and = both_forms("BitwiseAnd", wrapping(logic.bitwise_and))
BitwiseOr, bitwise_or = both_forms("BitwiseOr", wrapping(logic.bitwise_or))
BitwiseXor, bitwise_xor = both_forms("BitwiseXor", wrapping(logic.bitwise_xor))
Invert = primitive("Invert", logic.invert)
LeftShift, bitwise_left_shift = both_forms("LeftShift", promoting(logic.bitwise_left_shift))
RightShift, bitwise_right_shift = both_forms("RightShift", promoting(logic.bitwise_right_shift))
IsNan = primitive("IsNan", classify.isnan)
IsInf = primitive("IsInf", classify.isinf)
IsFinite = primitive("IsFinite", classify.isfinite)
FloatStatus = primitive("FloatStatus", adapters.float_status)
IsClose, isclose = both_forms("IsClose", promoting(classify.isclose), rtol=1e-5, atol=1e-8, equal_nan=False)
ApproximateEqual = primitive("ApproximateEqual", adapters.approximate_equal, tolerance=1e-5)

logical_and = function(logic.logical_and)
logical_or = function(logic.logical_or)
logical_xor = function(logic.logical_xor)
logical_not = function(logic.logical_not)
invert = function(logic.invert)
isnan = isnan_ext = function(classify.isnan)
isinf = function(classify.isinf)
isposinf = function(classify.isposinf)
isneginf = function(classify.isneginf)
isfinite = function(classify.isfinite)
signbit = function(classify.signbit)
approximate_equal = function(adapters.approximate_equal)

methods(logical_and, logical_or, logical_xor, logical_not, bitwise_and, bitwise_or, bitwise_xor, invert)
methods(bitwise_left_shift, bitwise_right_shift, isnan, isinf, isposinf, isneginf, isfinite, signbit, isclose)
methods(approximate_equal)
methods(bitwise_not=invert)

_all_close = op(promoting(classify.all_close), "allclose")
methods(allclose=lambda self, *args, **kwargs: bool(_all_close(self, *args, **kwargs)))

operator("and", BitwiseAnd)
operator("or", BitwiseOr)
operator("xor", BitwiseXor)
operator("lshift", LeftShift)
operator("rshift", RightShift)
operator("invert", LogicalNot, reflected=False)  # as in MindSpore, also for integers
