"""Moves data between Python values, NumPy arrays and storage."""

from __future__ import annotations

import ctypes
import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np

from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import checked_size
from ...runtime.device import HOST, Memory
from ...runtime.storage import Storage, as_array, borrowed
from .spec import Spec, spec_of

if TYPE_CHECKING:
    from .dlpack import Imported

Array = np.ndarray[Any, Any]
_DTYPES: dict[np.dtype[Any], DType] = {}  # NumPy is slow to name a dtype


def dtype_of(array: Array) -> DType:
    if array.dtype not in _DTYPES:
        _DTYPES[array.dtype] = dtypes.as_dtype(array.dtype)
    return _DTYPES[array.dtype]


def is_foreign(data: object) -> bool:
    """Whether it is another library's array, such as torch's or JAX's. Ours have a `_spec`."""
    kind = type(data)
    return hasattr(kind, "__dlpack__") and not (isinstance(data, np.ndarray | np.generic) or hasattr(kind, "_spec"))


def imported(data: object) -> Imported:
    from .dlpack import Imported

    return Imported(data)


def parsed(data: object, dtype: DType | None) -> tuple[Array, DType]:
    """`data` as an array, and the dtype that its Tensor gets. Arrays on the host are not copied."""
    if type(data) is np.ndarray and data.dtype in _DTYPES:
        return data, dtype or _DTYPES[data.dtype]
    if isinstance(data, np.ndarray) and hasattr(data, "mask"):
        raise TypeError("a masked array would lose its mask. Pass `array.filled(value)`.")
    try:
        array = imported(data).array() if is_foreign(data) else None
    except BufferError as error:
        raise TypeError(str(error)) from None
    try:
        array = np.asarray(data) if array is None else array
    except ValueError as error:
        raise ValueError(f"{reprlib.repr(data)} is ragged. Give the lists at each depth one length.") from error
    is_python = isinstance(data, list | tuple | range | float) and not isinstance(data, np.generic)
    if array.dtype.kind in "OSUMm" or array.dtype.names:
        raise TypeError(
            f"cannot hold {reprlib.repr(data)}. Pass a number, an array or nested lists of numbers; "
            "integers must fit in 64 bits."
        )
    if dtype is None and is_python and array.dtype == np.float64 and not _holds_arrays(data):
        dtype = dtypes.float32
    return array, dtype or dtype_of(array)


def _holds_arrays(data: object) -> bool:
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return hasattr(data, "dtype")


def copied_in(array: Array, dtype: DType) -> tuple[Spec, Storage]:
    """Fresh host memory with the array's values."""
    checked_size(array.shape)
    spec = spec_of(array.shape, dtype, HOST)
    storage = HOST.allocator(spec.nbytes)()
    if array.flags.c_contiguous and _DTYPES.get(array.dtype) is dtype and array.dtype.isnative:
        ctypes.memmove(storage.address, array.ctypes.data, spec.nbytes)
    else:
        with np.errstate(all="ignore"):
            np.copyto(viewed(spec, storage), array, casting="unsafe")
    return spec, storage


def shared_in(array: Array, writable: bool = True) -> tuple[Spec, Storage]:
    """The array's own memory where kernels can use it as it is, and otherwise a copy."""
    dtype, flags = dtype_of(array), array.flags
    usable = flags.c_contiguous and flags.aligned and array.dtype.isnative and (flags.writeable or not writable)
    if not (usable and array.size):
        return copied_in(array, dtype)
    checked_size(array.shape)
    return spec_of(array.shape, dtype, HOST), borrowed(array.__array_interface__["data"][0], array)


def taken_in(foreign: Imported, copy: bool | None = None) -> tuple[Spec, Storage]:
    """The array's own memory where kernels can use it as it is, and otherwise a copy on the same device."""
    spec, obstacle = foreign.spec, foreign.obstacle()
    if obstacle and copy is False and spec.size:
        raise BufferError(f"the array is {obstacle}, so it has to be copied. Leave out `copy=False`.")
    if spec.size and obstacle != "not contiguous":
        return spec, moved(spec, foreign.storage(), foreign.memory) if obstacle or copy else foreign.storage()
    host_spec, storage = copied_in(foreign.array(), spec.dtype)
    return spec, storage if foreign.memory is HOST else moved(host_spec, storage, foreign.memory)


def viewed(spec: Spec, storage: Storage) -> Array:
    """An array that shares host memory, or holds a copy of a device's."""
    if spec.memory is not HOST:
        storage = moved(spec, storage, HOST)
    return as_array(storage, spec.shape, dtypes.to_numpy(spec.dtype), spec.nbytes)


def moved(spec: Spec, storage: Storage, memory: Memory) -> Storage:
    """A copy in `memory`."""
    target = memory.allocator(spec.nbytes)()
    copy_into(spec, storage, memory, target)
    return target


def copy_into(spec: Spec, source: Storage, memory: Memory, target: Storage) -> None:
    """Overwrite `target`, which lies in `memory`."""
    assert spec.memory is not None
    target.touch()
    if spec.memory is memory:
        memory.copy(source, target, spec.nbytes)
    elif memory is HOST:
        spec.memory.download(source, target, spec.nbytes)
    else:
        memory.upload(source if spec.memory is HOST else moved(spec, source, HOST), target, spec.nbytes)
