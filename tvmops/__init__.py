"""A tensor compiler on Apache TVM with MindSpore's interface."""

from importlib import import_module as _import_module
from typing import Any as _Any

from . import _old_names, cache, common, context, nn, ops, te, train
from ._exports import export as _export
from .common import Parameter, ParameterTuple, Tensor, dtype, get_seed, jit, ms_function, set_seed
from .common._hints import JitConfig, jit_class, lazy_inline, mutable
from .common.dtype import *  # noqa: F403
from .common.tensor import tensor
from .context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context, set_device
from .deploy import export, load
from .frontend.cells.frozen import freeze
from .frontend.tensors import foreign as _foreign
from .frontend.transforms.custom import custom_op
from .frontend.transforms.gradient import get_grad, grad, value_and_grad
from .frontend.transforms.jacobian import jacfwd, jacrev, jvp, vjp
from .frontend.transforms.vmap import vmap
from .inspection import explain, profile
from .ops.primitive import constexpr
from .train import load_checkpoint, load_param_into_net, save_checkpoint
from .tuning import tune

from_dlpack, from_numpy, is_tensor = Tensor.from_dlpack, Tensor.from_numpy, ops.is_tensor
bool, int, float = dtype.bool, dtype.int, dtype.float  # not in `__all__`, since they would hide the built-ins

__version__ = "0.1.0"
__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "JitConfig",
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "cache",
    "common",
    "constexpr",
    "context",
    "custom_op",
    "dtype",
    "export",
    "load",
    "te",
    "explain",
    "profile",
    "freeze",
    "from_dlpack",
    "from_numpy",
    "is_tensor",
    "get_context",
    "get_grad",
    "get_seed",
    "grad",
    "jacfwd",
    "jacrev",
    "jvp",
    "vjp",
    "vmap",
    "jit",
    "jit_class",
    "lazy_inline",
    "ms_function",
    "mutable",
    "nn",
    "ops",
    "set_context",
    "set_device",
    "set_seed",
    "tensor",
    "value_and_grad",
    "tune",
    "train",
    "load_checkpoint",
    "load_param_into_net",
    "save_checkpoint",
]
__all__ += dtype.__all__
_missing = _export(globals())
_old_names.install()
_foreign.numpy_door = lambda: _import_module(".numpy_code", __name__)


def __getattr__(name: str) -> _Any:
    return _import_module(".onnx", __name__) if name == "onnx" else _missing(name)
