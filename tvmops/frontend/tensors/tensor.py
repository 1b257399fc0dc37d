"""The Tensor. Its operators and computing methods are added by `tvmops.ops`."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import explained
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import MAX_RANK
from ...ir.sizes import Size, type_of
from ...runtime.device import HOST
from ...runtime.storage import borrowed
from . import arrays, filling, tree
from .active import sized_traces, this_thread
from .arrays import Array
from .declarations import Declaration
from .spec import Shape, Spec, spec_of

if TYPE_CHECKING:
    from ._methods import Methods
else:
    Methods = object


class Tensor(Methods):
    """An array that ops compute on.

    `input_data` is copied. It may be a number, nested lists, an array or a Tensor. Without `dtype`, Python ints give
    int64, Python floats give float32, and an array keeps its type. In place of the data, `init` fills a `shape`.
    With neither, `shape` and `dtype` declare an input for `set_inputs` or `export`; a size of None is dynamic.
    """

    __slots__ = ("_spec", "_storage", "_links", "__dict__", "__weakref__")
    _spec: Spec
    _storage: Any  # a Storage, or while the tensor is traced, a Variable
    _links: tuple[Any, ...]  # only of a view: the tensors that it was taken from, for `y[0][1] = 9`
    __array_priority__ = 1000  # so that `array + tensor` is ours to compute
    __hash__ = object.__hash__

    def __init__(
        self,
        input_data: object = None,
        dtype: object = None,
        shape: object = None,
        init: object = None,
        const_arg: bool = False,
    ) -> None:
        try:
            wanted = None if dtype is None else dtypes.as_dtype(dtype)
            is_dynamic = isinstance(shape, tuple | list) and None in shape  # early programs gave these an `init` too
            if input_data is None and (init is None or is_dynamic) and wanted is not None:
                self._storage = Declaration(shape, wanted)
                self._spec = self._storage.spec
                return
            if shape is not None or init is not None:
                if input_data is not None or init is None:
                    raise ValueError("got a mix of `input_data`, `shape` and `init`. Pass the first, or the other two.")
                input_data = filling.filled(init, shape, wanted or dtypes.float32)
            if sized_traces and this_thread.trace in sized_traces and _is_few_sizes(input_data):
                input_data = this_thread.trace.tensor_of_sizes(input_data, wanted)
            if isinstance(input_data, Tensor):
                copy = input_data.astype(wanted or input_data.dtype)
                if this_thread.trace is None:
                    copy._storage.touch()  # a view stops being one
                self._spec, self._storage = copy._spec, copy._storage
                if this_thread.trace is not None:
                    this_thread.trace.note(self)
                return
            self._spec, self._storage = arrays.copied_in(*arrays.parsed(input_data, wanted))
        except (TypeError, ValueError, MemoryError) as error:
            raise explained(error, "Tensor") from None
        if this_thread.trace is not None:
            this_thread.trace.adopt_constant(self)

    @staticmethod
    def from_numpy(array: Array) -> Tensor:
        """A Tensor that shares the array's memory. A strided, misaligned, read-only or byte-swapped one is copied."""
        try:
            if not isinstance(array, np.ndarray):
                raise TypeError(f"got {type(array).__name__}. Pass an ndarray, or call Tensor(data).")
            if this_thread.trace is not None:
                return Tensor(array)
            return tensor_on(*arrays.shared_in(arrays.parsed(array, None)[0]))
        except (TypeError, ValueError) as error:
            raise explained(error, "Tensor.from_numpy") from None

    @staticmethod
    def from_dlpack(array: object, /, *, copy: bool | None = None) -> Tensor:
        """A Tensor that shares the memory of another library's array, or of a DLPack capsule.

        A strided, misaligned or read-only one is copied, or with `copy=False`, refused.
        """
        try:
            if this_thread.trace is not None:
                return Tensor(array if isinstance(array, Tensor) else arrays.imported(array).array())
            return tensor_on(*arrays.taken_in(arrays.imported(array), copy))
        except (TypeError, ValueError, BufferError) as error:
            raise explained(error, "from_dlpack") from None

    def __dlpack_device__(self) -> tuple[int, int]:
        return (self._spec.memory or HOST).dlpack_device

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> object:
        """Shares the memory, once the kernels launched so far have ended. Within a trace it gives a copy."""
        from . import dlpack

        if is_read := this_thread.trace is not None or self._spec.memory is None:
            spec, storage = arrays.copied_in(self.asnumpy(), self.dtype)
        else:
            self._storage.touch()  # a view gets memory of its own, and with it another spec
            spec, storage = self._spec, self._storage
        memory = dlpack.memory_at(*dl_device or self.__dlpack_device__())
        if copy is False and (is_read or memory is not spec.memory):
            message = "a tensor that is traced or on another device has to be copied. Leave out `copy=False`."
            raise explained(BufferError(message), "Tensor.__dlpack__")
        if is_moved := bool(copy) or memory is not spec.memory:
            spec, storage = spec_of(spec.shape, spec.dtype, memory), arrays.moved(spec, storage, memory)
        return dlpack.exported(spec, storage, stream, max_version, is_read or is_moved)

    @property
    def shape(self) -> Shape:
        return (_spec_as_traced(self) if sized_traces else self._spec).shape

    @property
    def dtype(self) -> DType:
        return self._spec.dtype

    @property
    def ndim(self) -> int:
        return len(self._spec.shape)

    @property
    def size(self) -> int:
        return (_spec_as_traced(self) if sized_traces else self._spec).size

    @property
    def itemsize(self) -> int:
        return self._spec.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes, of the array that `asnumpy` gives, which is always contiguous."""
        return tuple(math.prod(self.shape[axis + 1 :]) * self.itemsize for axis in range(self.ndim))

    def dim(self) -> int:
        return self.ndim

    def numel(self) -> int:
        return self.size

    ndimension, nelement = dim, numel

    @property
    def data(self) -> Tensor:
        return self

    def init_data(self) -> Tensor:
        """Tensors are filled when they are made, so there is nothing left to do."""
        return self

    def contiguous(self) -> Tensor:
        """This tensor. If it is a strided view, it first gets a contiguous copy of its elements."""
        if self._spec.memory is not None and self._spec.strided is not None:
            self._storage.touch()
        return self

    def is_floating_point(self) -> bool:
        return self.dtype.is_float

    def asnumpy(self) -> Array:
        """The values. On the CPU the array shares the tensor's memory; from a GPU it is a copy."""
        if this_thread.trace is not None:
            return this_thread.trace.read(self)
        if self._spec.memory is None:
            raise valueless(self)
        return arrays.viewed(self._spec, self._storage)

    numpy = asnumpy

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            is_converted = dtype is not None and np.dtype(dtype) != dtypes.to_numpy(self.dtype)
            if is_converted or this_thread.trace is not None or self._spec.memory is not HOST:
                message = "a tensor that is traced, on a GPU or of another dtype has to be copied. Drop `copy=False`."
                raise explained(ValueError(message), "Tensor.__array__")
        return np.array(self.asnumpy(), dtype) if copy else np.asarray(self.asnumpy(), dtype)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        """NumPy's functions work on the values. Left alone, some would call our methods with NumPy's arguments."""
        if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
            return NotImplemented
        args, kwargs = tree.mapped(lambda leaf: leaf.asnumpy() if isinstance(leaf, Tensor) else leaf, (args, kwargs))
        return getattr(function, "__wrapped__", function)(*args, **kwargs)

    def tolist(self) -> Any:
        values = self.asnumpy()
        return (values.astype(np.float32) if self.dtype is dtypes.bfloat16 else values).tolist()

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            message = f"a tensor of shape {self.shape} is not one value. Index it, or reduce it with any() or all()."
            raise explained(ValueError(message), "Tensor")
        value = self.asnumpy().reshape(())
        return float(value) if self.dtype.is_float else value.item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.dtype.is_inexact or self.size != 1:
            message = f"a {self.dtype} tensor of shape {self.shape} is not an index. Pass a single integer."
            raise explained(TypeError(message), "Tensor")
        return operator.index(int(self.item()))

    def __len__(self) -> int:
        if not self.shape:
            raise explained(TypeError("a 0-d tensor has no length. Use item() for its value."), "Tensor")
        return self.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __str__(self) -> str:
        return repr(self) if self._is_valueless() else str(self.asnumpy())

    def __repr__(self) -> str:
        start = f"Tensor(shape={list(self.shape)}, dtype={self.dtype}, value="
        if self._is_valueless():
            return start + ("<declared>)" if isinstance(self._storage, Declaration) else "<traced>)")
        return start + ("\n" if self.ndim > 1 else " ") + np.array2string(self.asnumpy(), separator=", ") + ")"

    def _is_valueless(self) -> bool:
        trace = this_thread.trace
        return self._spec.memory is None and (trace is None or self._storage.trace is not trace)

    def __format__(self, format_spec: str) -> str:
        return format(self.item(), format_spec) if format_spec and self.size == 1 else format(str(self), format_spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (type(self), self.asnumpy()), self.__dict__ or None

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def __getitem__(self, index: Any) -> Tensor: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...
        def __neg__(self) -> Tensor: ...
        def __invert__(self) -> Tensor: ...
        def __add__(self, other: Any) -> Tensor: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __matmul__ = __add__
        __floordiv__ = __mod__ = __pow__ = __rpow__ = __and__ = __or__ = __xor__ = __add__
        __lt__ = __le__ = __gt__ = __ge__ = __add__


def _is_few_sizes(data: Any) -> bool:
    items = data if isinstance(data, tuple | list) else [data]
    return len(items) <= MAX_RANK and Size in map(type, items) and all(type_of(x) in (int, float) for x in items)


def _spec_as_traced(tensor: Tensor) -> Spec:
    trace = this_thread.trace
    return tensor._spec if trace is None else trace.sized_specs.get(id(tensor), tensor._spec)


def tensor_on(spec: Spec, storage: Any, kind: type[Tensor] = Tensor) -> Tensor:
    tensor = object.__new__(kind)
    tensor._spec, tensor._storage = spec, storage
    return tensor


def borrowed_tensor(array: object) -> Tensor:
    """An argument that is NumPy's or another library's array. One that may not be written to is copied."""
    try:
        if isinstance(array, np.ndarray):
            spec, storage = arrays.shared_in(arrays.parsed(array, None)[0])
        else:
            foreign = arrays.imported(array)
            spec, storage = arrays.taken_in(foreign, foreign.may_be_immutable or None)
    except (TypeError, BufferError) as error:
        raise explained(TypeError(str(error)), "an argument") from None
    # Borrowed even if it is a copy, so that it stays where it is: each call makes a new one, with the same key.
    return tensor_on(spec, borrowed(storage.address, storage))


def _restored(kind: type[Tensor], array: Array) -> Tensor:
    tensor = tensor_on(*arrays.copied_in(array, arrays.dtype_of(array)), kind)
    if this_thread.trace is not None:
        this_thread.trace.adopt(tensor)
    return tensor


def valueless(tensor: Tensor) -> Exception:
    """The error for using a tensor that only declares an input, or a traced one outside its call or thread."""
    return explained(RuntimeError(tensor._storage.absence()), "Tensor")
