"""Gets CUDA C++ from TVM, and keeps TVM from compiling it.

Beside a driver, TVM's CUDA runtime loads and registers a module factory, which compiles whatever the code generator
writes: with fast-math, and only if `cuda-bindings` is installed. TVM's own switch for that is an environment variable,
which would reach other threads and child processes. So the factory is wrapped, and answers differently only to us.
"""

from __future__ import annotations

import threading
from typing import Any

import tvm

_FACTORY = "ffi.Module.create.cuda"
_this_thread = threading.local()
_compiling_factory = tvm.get_global_func(_FACTORY, allow_missing=True)


def _factory(code: bytes, *details: Any) -> Any:
    if getattr(_this_thread, "wants_text", False):
        return tvm.get_global_func("runtime.CSourceModuleCreate")(code.decode(), "cu", [], [])
    return _compiling_factory(code, *details)


if _compiling_factory is not None:
    tvm.register_global_func(_FACTORY, _factory, override=True)


def cuda_text(function: Any, sm: int) -> str:
    """What TVM's code generator writes for a lowered TIR function."""
    target = tvm.target.Target({"kind": "cuda", "arch": f"sm_{sm}"})
    _this_thread.wants_text = True
    try:
        module = tvm.get_global_func("target.build.cuda")(tvm.IRModule({"kernel": function}), target)
    finally:
        _this_thread.wants_text = False
    return str(module.inspect_source())
