"""Changes of shape, and questions about it."""

from __future__ import annotations

from typing import Any

from ..._errors import explained
from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes
from ...library import shape as library
from .._adapters import shape as adapters
from .._adapting import spelled
from .._bind import (
    Primitive,
    both_forms,
    exported,
    function,
    grad_primitive,
    method,
    methods,
    primitive,
    python_primitive,
)

Reshape = primitive("Reshape", library.reshape)
ExpandDims, expand_dims = both_forms("ExpandDims", spelled(library.expand_dims, "expand_dims(input_x, axis)"))
Squeeze = primitive("Squeeze", adapters.squeeze, axis=())
Flatten = primitive("Flatten", adapters.flatten_samples)
FlattenGrad = grad_primitive("FlattenGrad", library.reshape)
Transpose = primitive("Transpose", library.transpose)
Identity = primitive("Identity", adapters.identity)
IdentityN = primitive("IdentityN", adapters.identity_n)

reshape = function(library.reshape)
view_as = function(adapters.reshape_as, "view_as")
unsqueeze = expand_dims
squeeze = function(adapters.squeeze)
flatten = function(adapters.flatten)
ravel = function(library.ravel)
transpose = permute = function(library.transpose)
swapaxes = swapdims = function(library.swapaxes)
movedim = moveaxis = function(library.movedim)
t = function(adapters.t)
identity = deepcopy = function(adapters.identity)

methods(view_as, expand_dims, squeeze, ravel, swapaxes, movedim, t, swapdims=swapaxes)
methods(reshape_as=view_as, unsqueeze=expand_dims, moveaxis=movedim, T=property(lambda self: self.transpose()))
methods(mT=property(lambda self: swapaxes(self, -2, -1)), is_contiguous=lambda self: True)
method(adapters.reshape_method, "reshape")
method(adapters.transpose_method, "transpose")
method(adapters.permute_method, "permute")
method(library.unflatten, "unflatten")

_flatten = op(adapters.flatten_method, "flatten")
_view_shape, _view_dtype = op(adapters.reshape_method, "view"), op(library.reinterpreted, "view")


def _flatten_method(self: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Merges the axes from `start_dim` to `end_dim` into one. The older spelling passes `order` first."""
    if args and isinstance(args[0], str):
        return _flatten(self, *args[1:], order=args[0], **kwargs)
    return _flatten(self, *args, **kwargs)


def _view_method(self: Tensor, *shape: Any) -> Tensor:
    """The same elements in another shape, or the same bits as another dtype."""
    return (_view_dtype if shape and isinstance(shape[0], dtypes.DType) else _view_shape)(self, *shape)


methods(flatten=_flatten_method, view=_view_method)


def _tensor(value: object, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise explained(TypeError(f"got {type(value).__name__}. Pass a Tensor."), name)
    return value


@exported
def shape(input_x: Tensor) -> tuple[int, ...]:
    """The sizes of the axes, as a tuple."""
    return tuple(_tensor(input_x, "shape").shape)


@exported
def dyn_shape(input_x: Tensor) -> Tensor:
    """The sizes of the axes, as an int64 tensor."""
    return Tensor(shape(input_x), dtypes.int64)


@exported
def dtype(input_x: Tensor) -> dtypes.DType:
    """The type of the elements."""
    return _tensor(input_x, "dtype").dtype


@exported
def rank(input_x: Tensor) -> int:
    """The number of axes."""
    return _tensor(input_x, "rank").ndim


@exported
def size(input_x: Tensor) -> int:
    """The number of elements."""
    return _tensor(input_x, "size").size


numel = size

Shape, shape_ = python_primitive("Shape", shape), shape
TensorShape = DynamicShape = python_primitive("TensorShape", dyn_shape)
DType = python_primitive("DType", dtype)
Rank = python_primitive("Rank", rank)
Size = python_primitive("Size", size)


class ConvertToDynamic(Primitive):
    """Returns its input, since any call may bring a new shape."""

    _group = "inner"

    def __init__(self, is_dynamic_rank: bool = False) -> None:
        self.is_dynamic_rank = is_dynamic_rank

    def __call__(self, input: Tensor) -> Tensor:
        return identity(input)


class GpuConvertToDynamicShape(ConvertToDynamic):
    """Returns its input, since any call may bring a new shape."""
