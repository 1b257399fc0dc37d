"""Shares memory with other libraries through DLPack."""

from __future__ import annotations

import ctypes
import sys
import weakref
from ctypes import (
    POINTER,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import Any

import numpy as np

from ...compiler.targets import backend_for
from ...ir import dtypes
from ...ir.graph import checked_size
from ...runtime.device import HOST, Memory
from ...runtime.storage import Storage, as_array, borrowed
from .spec import Spec, spec_of

_VERSION = 1, 0
_CUDA, _HOST_DEVICES = 2, (1, 3)  # the latter is the host's memory pinned by CUDA
_GPU_ALIGNMENT = 256
_READ_ONLY, _IS_COPIED = 1, 2
_NO_SYNCHRONISATION = -1
_NEVER_WRITING = "jax", "jaxlib"
_KIND_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_CODES = {dtype: 4 if dtype is dtypes.bfloat16 else _KIND_CODES[dtype.kind] for dtype in dtypes.BY_NAME.values()}
_DTYPES = {(code, 8 * dtype.itemsize, 1): dtype for dtype, code in _CODES.items()}
_NUMPY_HAS_VERSIONS = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_OWNER = ("context", c_void_p), ("deleter", ctypes.PYFUNCTYPE(None, c_void_p))


class _Unversioned(ctypes.Structure):
    _fields_ = (("tensor", _DLTensor), *_OWNER)
    name, used_name = b"dltensor", b"used_dltensor"
    major, flags = _VERSION[0], 0


class _Versioned(ctypes.Structure):
    _fields_ = (("major", c_uint32), ("minor", c_uint32), *_OWNER, ("flags", c_uint64), ("tensor", _DLTensor))
    name, used_name = b"dltensor_versioned", b"used_dltensor_versioned"


# Prototypes of our own, since those on `ctypes.pythonapi` are shared with the whole process.
_is_capsule, _pointer_in, _rename = (
    ctypes.PYFUNCTYPE(result, py_object, c_char_p)((f"PyCapsule_{name}", ctypes.pythonapi))
    for name, result in (("IsValid", c_int), ("GetPointer", c_void_p), ("SetName", c_int))
)


def _opened(capsule: object) -> _Versioned | _Unversioned:
    for kind in _Versioned, _Unversioned:
        if _is_capsule(capsule, kind.name):
            return kind.from_address(_pointer_in(capsule, kind.name))
    raise TypeError(f"got {type(capsule).__name__}. Pass an array that has `__dlpack__`, or a capsule not yet used.")


def _carrier(dtype: dtypes.DType) -> np.dtype[Any]:
    """A type of the same size that NumPy's protocols know."""
    return dtypes.to_numpy(dtypes.uint16 if dtype is dtypes.bfloat16 else dtype)


def exported(spec: Spec, storage: Storage, stream: int | None, max_version: Any, is_copy: bool) -> object:
    """A capsule. NumPy makes it, from an array that it never reads, because its deleter needs no Python to run."""
    assert spec.memory is not None
    if stream != _NO_SYNCHRONISATION:
        spec.memory.hold_back(stream)
    array: Any = as_array(storage, spec.shape, _carrier(spec.dtype), spec.nbytes)
    capsule = array.__dlpack__(max_version=max_version) if _NUMPY_HAS_VERSIONS else array.__dlpack__()
    managed = _opened(capsule)
    managed.tensor.code = _CODES[spec.dtype]
    managed.tensor.device_type, managed.tensor.device_id = spec.memory.dlpack_device
    managed.flags |= _IS_COPIED * is_copy
    return capsule


def memory_at(device_type: int, device_id: int) -> Memory:
    if device_type in _HOST_DEVICES:
        return HOST
    if device_type != _CUDA:
        raise BufferError(f"DLPack's device type {int(device_type)} is neither a CPU nor CUDA. Move the array to one.")
    return backend_for("GPU", device_id, 0).device.memory


def _with_signs_applied(source: Any) -> Any:
    """torch may note a negation or conjugation in a flag beside the data, and DLPack carries only the data."""
    return source.resolve_conj().resolve_neg() if hasattr(source, "resolve_neg") else source


def _capsule_of(source: Any) -> object:
    if not hasattr(source, "__dlpack__"):
        return source
    stream = memory_at(*source.__dlpack_device__()).dlpack_stream()
    options = {} if stream is None else {"stream": stream}
    try:
        return source.__dlpack__(max_version=_VERSION, **options)
    except TypeError:  # from before DLPack had versions
        return source.__dlpack__(**options)


def _give_back(memory: Memory, managed: _Versioned | _Unversioned, library: str) -> None:
    """Our kernels may still be using it, and DLPack has no way to tell its owner so."""

    def delete() -> None:
        if managed.deleter:
            managed.deleter(ctypes.addressof(managed))

    try:
        if library == "torch" and memory is not HOST:
            memory.hold_back(sys.modules[library].cuda.current_stream(memory.dlpack_device[1]).cuda_stream)
        elif library not in _NEVER_WRITING:
            memory.wait()
        memory.afterwards(delete)
    except RuntimeError:  # a forked child, or a failed GPU, has nothing to wait for
        delete()


class Imported:
    """Another library's array. Its memory is ours to use as long as this object lives."""

    def __init__(self, source: object) -> None:
        resolved = _with_signs_applied(source)
        self._is_resolved_copy = resolved is not source
        capsule = _capsule_of(resolved)
        managed = _opened(capsule)
        if managed.major != _VERSION[0]:
            raise BufferError(f"the array uses DLPack {managed.major}, and tvmops reads version 1. Update tvmops.")
        tensor = managed.tensor
        dtype = _DTYPES.get((tensor.code, tensor.bits, tensor.lanes))
        if dtype is None:
            known = ", ".join(dtypes.BY_NAME)
            raise TypeError(f"{getattr(source, 'dtype', 'its type')} is not a supported dtype. Use one of {known}.")
        shape = tuple(tensor.shape[: tensor.ndim])
        checked_size(shape)
        self.memory = memory_at(tensor.device_type, tensor.device_id)
        self.spec = spec_of(shape, dtype, self.memory)
        self.address: int = (tensor.data or 0) + tensor.byte_offset
        self.strides = (
            tuple(step * dtype.itemsize for step in tensor.strides[: tensor.ndim]) if tensor.strides else None
        )
        self.is_read_only = bool(managed.flags & _READ_ONLY) or self._is_resolved_copy  # a write would be lost
        self.may_be_immutable = isinstance(managed, _Unversioned)  # as JAX's arrays are, which cannot say so
        _rename(capsule, managed.used_name)
        library = "torch" if hasattr(source, "resolve_neg") else type(source).__module__
        weakref.finalize(self, _give_back, self.memory, managed, library.partition(".")[0]).atexit = False

    @property
    def __array_interface__(self) -> dict[str, Any]:
        data = self.address, self.is_read_only or self.may_be_immutable
        layout = {"shape": tuple(self.spec.shape), "strides": self.strides}
        return {"version": 3, "data": data, "typestr": _carrier(self.spec.dtype).str, **layout}

    def _view(self) -> np.ndarray[Any, Any]:
        dtype = dtypes.to_numpy(self.spec.dtype)
        return np.asarray(self).view(dtype) if self.spec.size else np.empty(self.spec.shape, dtype)

    def obstacle(self) -> str:
        """Why kernels cannot use the memory as it is, if they cannot."""
        if not self._view().flags.c_contiguous:
            return "not contiguous"
        if self._is_resolved_copy:
            return "lazily negated or conjugated"
        if self.address % (self.spec.dtype.itemsize if self.memory is HOST else _GPU_ALIGNMENT):
            return "misaligned"
        return "read-only" if self.is_read_only else ""

    def storage(self) -> Storage:
        """For a contiguous array."""
        return borrowed(self.address, self)

    def array(self) -> np.ndarray[Any, Any]:
        """A view of the host's memory, or a read-only copy of a GPU's."""
        view = self._view()
        if self.memory is HOST or not view.size:
            return view
        reaches = [(size - 1) * stride for size, stride in zip(view.shape, view.strides)]
        before = -sum(reach for reach in reaches if reach < 0)
        span = np.empty(sum(map(abs, reaches)) + view.itemsize, np.uint8)
        self.memory.download(borrowed(self.address - before, self), borrowed(span.ctypes.data, span), span.size)
        span.flags.writeable = False
        return np.ndarray(view.shape, view.dtype, span, before, view.strides)
