"""Tensors that a Cell keeps from call to call."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

from ..._errors import explained
from . import arrays, filling
from .active import recording, this_thread
from .tensor import Tensor

UNNAMED = "Parameter"


def assign(tensor: Tensor, value: Any) -> None:
    """Overwrite its values. Like every op, this one is given to Tensor by `tvmops.ops`."""
    tensor._assign(value)


class Parameter(Tensor):
    """A Tensor with a name, which optimisers train and checkpoints save. `default_input` is copied."""

    cache_enable, layerwise_parallel, requires_aggr = False, False, True  # optimisers and callbacks read these
    _loads_halves = False  # float32 state for a half-precision weight; a checkpoint may hold it in halves

    def __init__(
        self, default_input: object, name: str | None = None, requires_grad: bool = True, *layout: Any, **parallel: Any
    ) -> None:
        if not isinstance(name, str | None) or not isinstance(requires_grad, bool):
            message = f"got name={name!r} and requires_grad={requires_grad!r}. Pass a string, and True or False."
            raise explained(TypeError(message), "Parameter")
        values = default_input.asnumpy() if isinstance(default_input, Tensor) else default_input
        with recording(None):
            super().__init__(values)
        self.name, self.requires_grad = name or UNNAMED, requires_grad
        if this_thread.trace is not None:
            this_thread.trace.adopt(self)

    @property
    def data(self) -> Parameter:
        """The Parameter itself. Assigning to it is `set_data`."""
        return self

    @data.setter
    def data(self, data: Any) -> None:
        self.set_data(data)

    default_input = data  # its name in early releases

    def value(self) -> Tensor:
        """A copy of the present values."""
        return Tensor(self)

    def set_data(self, data: Any, slice_shape: bool = False) -> Parameter:
        """Overwrite the values, converted to this dtype. With `slice_shape`, the shape may change."""
        if this_thread.trace is not None or isinstance(data, int | float):
            assign(self, data)
            return self
        spec, storage = arrays.copied_in(*arrays.parsed(data, self.dtype))
        if spec.shape == self.shape:
            assert self._spec.memory is not None
            arrays.copy_into(spec, storage, self._spec.memory, self._storage)
        elif slice_shape:
            self._spec, self._storage = spec, storage
        else:
            message = f"{self.name} has shape {self.shape} and the data {spec.shape}. Reshape the data."
            raise explained(ValueError(message), "Parameter.set_data")
        return self

    assign_value = set_parameter_data = set_data

    def clone(self, init: object = "same") -> Parameter:
        """A new Parameter with the same values, or with those of an initializer."""
        twin = copy.copy(self)
        if not (isinstance(init, str) and init == "same"):
            try:
                values = init if isinstance(init, Tensor) else filling.filled(init, self.shape, self.dtype)
            except (TypeError, ValueError) as error:
                raise explained(error, "Parameter.clone") from None
            twin.set_data(values)
        return twin

    def copy(self) -> Parameter:
        return self.clone()

    def __iadd__(self, other: Any) -> Parameter:
        return self._updated(self + other)

    def __isub__(self, other: Any) -> Parameter:
        return self._updated(self - other)

    def __imul__(self, other: Any) -> Parameter:
        return self._updated(self * other)

    def __itruediv__(self, other: Any) -> Parameter:
        return self._updated(self / other)

    def _updated(self, value: Tensor) -> Parameter:
        assign(self, value)
        return self

    def __repr__(self) -> str:
        return (
            f"Parameter (name={self.name}, shape={self.shape}, dtype={self.dtype}, requires_grad={self.requires_grad})"
        )

    __str__ = __repr__


class ParameterTuple(tuple[Parameter, ...]):
    """A tuple of Parameters."""

    __slots__ = ()

    def __new__(cls, iterable: Iterable[Parameter] = ()) -> ParameterTuple:
        items = tuple(iterable)
        for item in items:
            if not isinstance(item, Parameter):
                raise explained(TypeError(f"got a {type(item).__name__}. Pass Parameters only."), "ParameterTuple")
        return super().__new__(cls, items)

    def clone(self, prefix: str, init: object = "same") -> ParameterTuple:
        """New Parameters named `prefix.name`, such as an optimiser's moments."""
        twins = ParameterTuple(parameter.clone(init) for parameter in self)
        for twin in twins:
            twin.name = f"{prefix}.{twin.name}"
        return twins
