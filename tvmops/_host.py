"""Imports TVM without leaving a mark on the program that hosts us."""

from __future__ import annotations

import ctypes
import gc
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

_SIGACTION_BYTES = 256  # more than any platform's struct sigaction
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class ForkLock:
    """A lock for work that a forked child must not inherit half done: `fork` waits for it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        os.register_at_fork(before=self.__enter__, after_in_parent=self.__exit__, after_in_child=self._renew)

    def _renew(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


# Held around every import of TVM, compile and load. One lock, so there is no order to get wrong.
toolchain_lock = ForkLock()
_imported: dict[str, ModuleType] = {}


class _OptionalImportsRefused:
    """TVM imports these when they are installed. That takes seconds, and kernels called by address need neither."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("torch", "ml_dtypes") and threading.get_ident() == self._thread:
            raise ModuleNotFoundError(name)


class _ImportedOnUse(ModuleType):
    def __getattr__(self, name: str) -> object:
        return getattr(importlib.import_module(self.__name__), name)


@contextmanager
def collection_paused() -> Iterator[None]:
    """For work that makes many objects and no garbage: the collector would only walk them again and again."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def collection_spaced() -> Iterator[None]:
    """For work that keeps most objects that it makes, but runs the user's code, whose garbage must not pile up."""
    young, *older = gc.get_threshold()
    if is_raised := 0 < young < _OBJECTS_BETWEEN_COLLECTIONS:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, *older)
    try:
        yield
    finally:
        if is_raised and gc.get_threshold()[0] == _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(young)


@contextmanager
def _host_state_kept() -> Iterator[None]:
    """TVM takes over SIGSEGV, and installs an excepthook that kills multiprocessing children."""
    libc, handler = ctypes.CDLL(None), ctypes.create_string_buffer(_SIGACTION_BYTES)
    libc.sigaction(signal.SIGSEGV, None, handler)
    excepthook, refusal = sys.excepthook, _OptionalImportsRefused()
    sys.meta_path.insert(0, refusal)
    try:
        with collection_paused():
            yield
    finally:
        sys.meta_path.remove(refusal)
        sys.excepthook = excepthook
        libc.sigaction(signal.SIGSEGV, handler, None)


def _use_torch_stream(context: object = None) -> object:
    """`tvm_ffi` defines the real one only if it can import torch."""
    streams = sys.modules["tvm_ffi.stream"]
    if streams.use_torch_stream is _use_torch_stream:
        importlib.reload(streams)
    return streams.use_torch_stream(context)


def import_quietly(name: str) -> ModuleType:
    """Import `tvm`, `tvm_ffi` or a package built on them."""
    if name not in _imported:
        with toolchain_lock, _host_state_kept():
            _imported[name] = importlib.import_module(name)
            if (streams := sys.modules.get("tvm_ffi.stream")) and not hasattr(streams, "torch"):
                for module in streams, sys.modules["tvm_ffi"]:
                    vars(module)["use_torch_stream"] = _use_torch_stream
            if (tensors := sys.modules.get("tvm.runtime._tensor")) and tensors.ml_dtypes is None:
                vars(tensors)["ml_dtypes"] = _ImportedOnUse("ml_dtypes")  # for the host's own bfloat16 tensors
    return _imported[name]
