"""The basic arithmetic, comparisons and conversions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library import arithmetic as library
from .._adapters import arithmetic as adapters
from .._adapting import floating, promoting, spelled
from .._bind import both_forms, function, grad_primitive, methods, operator, primitive
from .._spellings import by_dim

Add = TensorAdd = primitive("Add", adapters.add)
Sub = primitive("Sub", adapters.sub)
Mul = primitive("Mul", adapters.mul)
Div = primitive("Div", adapters.true_divide)
RealDiv = primitive("RealDiv", adapters.real_div)
Neg, neg = both_forms("Neg", promoting(library.neg))
Square = primitive("Square", library.square)
Sqrt, sqrt = both_forms("Sqrt", floating(spelled(library.sqrt, "sqrt(x)")))
Exp, exp = both_forms("Exp", floating(library.exp))
Log, log = both_forms("Log", floating(library.log))
Erf, erf = both_forms("Erf", floating(library.erf))
Maximum, maximum = both_forms("Maximum", promoting(library.maximum))
Minimum, minimum = both_forms("Minimum", promoting(library.minimum))
MaximumGrad = grad_primitive("MaximumGrad", adapters.maximum_grad, grad_x=True, grad_y=True)
MinimumGrad = grad_primitive("MinimumGrad", adapters.minimum_grad, grad_x=True, grad_y=True)
Equal, equal = both_forms("Equal", promoting(library.equal))
NotEqual, not_equal = both_forms("NotEqual", promoting(library.not_equal))
Less, less = both_forms("Less", promoting(library.less))
LessEqual, less_equal = both_forms("LessEqual", promoting(library.less_equal))
Greater, greater = both_forms("Greater", promoting(library.greater))
GreaterEqual, greater_equal = both_forms("GreaterEqual", promoting(library.greater_equal))
Select = primitive("Select", adapters.select)
Cast = primitive("Cast", adapters.cast)

add = tensor_add = function(adapters.add)
sub = subtract = tensor_sub = function(adapters.sub)
mul = multiply = tensor_mul = function(adapters.mul)
div = divide = function(adapters.div)
tensor_div = function(adapters.real_div, "tensor_div")
true_divide = function(adapters.true_divide)
negative = neg
square = function(library.square)
tensor_exp = exp
eq = equal
ne = not_equal
lt = tensor_lt = less
le = tensor_le = less_equal
gt = tensor_gt = greater
ge = tensor_ge = greater_equal
select = function(adapters.select)
cast = function(adapters.cast)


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
