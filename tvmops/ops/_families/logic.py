"""Logical and bitwise operations, and tests of values."""

from ...frontend.calls.eager import op
from ...library import classify, logic
from .._bind import function, methods, operator, primitive

LogicalAnd = primitive("LogicalAnd", logic.logical_and)
LogicalOr = primitive("LogicalOr", logic.logical_or)
LogicalXor = primitive("LogicalXor", logic.logical_xor)
LogicalNot = primitive("LogicalNot", logic.logical_not)
BitwiseAnd = primitive("BitwiseAnd", logic.bitwise_and)
BitwiseOr = primitive("BitwiseOr", logic.bitwise_or)
BitwiseXor = primitive("BitwiseXor", logic.bitwise_xor)
Invert = primitive("Invert", logic.invert)
LeftShift = primitive("LeftShift", logic.bitwise_left_shift)
RightShift = primitive("RightShift", logic.bitwise_right_shift)
IsNan = primitive("IsNan", classify.isnan)
IsInf = primitive("IsInf", classify.isinf)
IsFinite = primitive("IsFinite", classify.isfinite)
FloatStatus = primitive("FloatStatus", classify.float_status)
IsClose = primitive("IsClose", classify.isclose, rtol=1e-5, atol=1e-8, equal_nan=False)
ApproximateEqual = primitive("ApproximateEqual", classify.approximate_equal, tolerance=1e-5)

logical_and = function(logic.logical_and)
logical_or = function(logic.logical_or)
logical_xor = function(logic.logical_xor)
logical_not = function(logic.logical_not)
bitwise_and = function(logic.bitwise_and)
bitwise_or = function(logic.bitwise_or)
bitwise_xor = function(logic.bitwise_xor)
invert = function(logic.invert)
bitwise_left_shift = function(logic.bitwise_left_shift)
bitwise_right_shift = function(logic.bitwise_right_shift)
isnan = function(classify.isnan)
isinf = function(classify.isinf)
isposinf = function(classify.isposinf)
isneginf = function(classify.isneginf)
isfinite = function(classify.isfinite)
signbit = function(classify.signbit)
isclose = function(classify.isclose)
approximate_equal = function(classify.approximate_equal)

methods(logical_and, logical_or, logical_xor, logical_not, bitwise_and, bitwise_or, bitwise_xor, invert)
methods(bitwise_left_shift, bitwise_right_shift, isnan, isinf, isposinf, isneginf, isfinite, signbit, isclose)
methods(approximate_equal)
methods(bitwise_not=invert)

_all_close = op(classify.all_close, "allclose")
methods(allclose=lambda self, *args, **kwargs: bool(_all_close(self, *args, **kwargs)))

operator("and", BitwiseAnd)
operator("or", BitwiseOr)
operator("xor", BitwiseXor)
operator("lshift", LeftShift)
operator("rshift", RightShift)
operator("invert", LogicalNot, reflected=False)  # as in MindSpore, also for integers
