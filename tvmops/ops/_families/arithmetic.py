"""The basic arithmetic, comparisons and conversions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library import arithmetic as library
from .._bind import function, grad_primitive, methods, operator, primitive
from .._spellings import by_dim

Add = TensorAdd = primitive("Add", library.add)
Sub = primitive("Sub", library.sub)
Mul = primitive("Mul", library.mul)
Div = primitive("Div", library.true_divide)
RealDiv = primitive("RealDiv", library.real_div)
Neg = primitive("Neg", library.neg)
Square = primitive("Square", library.square)
Sqrt = primitive("Sqrt", library.sqrt)
Exp = primitive("Exp", library.exp)
Log = primitive("Log", library.log)
Erf = primitive("Erf", library.erf)
Maximum = primitive("Maximum", library.maximum)
Minimum = primitive("Minimum", library.minimum)
MaximumGrad = grad_primitive("MaximumGrad", library.maximum_grad, grad_x=True, grad_y=True)
MinimumGrad = grad_primitive("MinimumGrad", library.minimum_grad, grad_x=True, grad_y=True)
Equal = primitive("Equal", library.equal)
NotEqual = primitive("NotEqual", library.not_equal)
Less = primitive("Less", library.less)
LessEqual = primitive("LessEqual", library.less_equal)
Greater = primitive("Greater", library.greater)
GreaterEqual = primitive("GreaterEqual", library.greater_equal)
Select = primitive("Select", library.select)
Cast = primitive("Cast", library.cast)

add = tensor_add = function(library.add)
sub = subtract = tensor_sub = function(library.sub)
mul = multiply = tensor_mul = function(library.mul)
div = divide = function(library.div)
tensor_div = function(library.real_div, "tensor_div")
true_divide = function(library.true_divide)
neg = negative = function(library.neg)
square = function(library.square)
sqrt = function(library.sqrt)
exp = tensor_exp = function(library.exp)
log = function(library.log)
erf = function(library.erf)
maximum = function(library.maximum)
minimum = function(library.minimum)
equal = eq = function(library.equal)
not_equal = ne = function(library.not_equal)
less = lt = tensor_lt = function(library.less)
less_equal = le = tensor_le = function(library.less_equal)
greater = gt = tensor_gt = function(library.greater)
greater_equal = ge = tensor_ge = function(library.greater_equal)
select = function(library.select)
cast = function(library.cast)


def _select_elements(self: Tensor, condition: Tensor, y: Any) -> Tensor:
    """This tensor's elements where `condition` holds, and those of `y` elsewhere."""
    return select(condition, self, y)


def _select_slice(self: Tensor, dim: int, index: int) -> Tensor:
    """The slice at `index` along `dim`."""
    return self.movedim(dim, 0)[index]


methods(add, sub, mul, div, true_divide, neg, square, sqrt, exp, log, erf, maximum, minimum)
methods(equal, not_equal, less, less_equal, greater, greater_equal, eq=eq, ne=ne, lt=lt, le=le, gt=gt, ge=ge)
methods(subtract=sub, multiply=mul, divide=div, negative=neg, to=cast)
methods(
    select=by_dim(_select_slice, _select_elements),
    astype=lambda self, dtype, copy=True: (
        self if not copy and dtypes.as_dtype(dtype) is self.dtype else cast(self, dtype)
    ),
    copy=lambda self: cast(self, self.dtype),
    clone=lambda self: cast(self, self.dtype),
    __pos__=lambda self: self,
)
for _name, _dtype in {
    "bool": dtypes.bool_,
    "byte": dtypes.uint8,
    "short": dtypes.int16,
    "int": dtypes.int32,
    "long": dtypes.int64,
    "half": dtypes.float16,
    "bfloat16": dtypes.bfloat16,
    "float": dtypes.float32,
    "double": dtypes.float64,
}.items():
    methods(**{_name: lambda self, dtype=_dtype: cast(self, dtype)})

for _name, _kind in {"add": Add, "sub": Sub, "mul": Mul, "truediv": Div}.items():
    operator(_name, _kind)
for _name, _kind in {"neg": Neg, "lt": Less, "le": LessEqual, "gt": Greater, "ge": GreaterEqual}.items():
    operator(_name, _kind, reflected=False)


def _equality(kind: Any) -> Any:
    """Comparing with something that is no operand, such as None, is left to Python."""
    operands = Tensor | int | float | complex | np.ndarray | np.generic
    return lambda self, other: kind.__call__(self, other) if isinstance(other, operands) else NotImplemented


methods(__eq__=_equality(Equal), __ne__=_equality(NotEqual))
