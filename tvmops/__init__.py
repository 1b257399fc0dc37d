"""A tensor compiler on Apache TVM with MindSpore's interface."""

from . import cache, common, context, nn, ops, te, train
from ._exports import export as _export
from .common import Parameter, ParameterTuple, Tensor, dtype, get_seed, jit, ms_function, set_seed
from .common.dtype import *  # noqa: F403
from .context import GRAPH_MODE, PYNATIVE_MODE, get_context, set_context
from .deploy import export, load
from .frontend.custom import custom_op
from .frontend.gradient import get_grad, grad, value_and_grad
from .frontend.jacobian import jacfwd, jacrev, jvp, vjp
from .frontend.vmap import vmap
from .inspection import explain, profile
from .train import load_checkpoint, load_param_into_net, save_checkpoint
from .tuning import tune

from_dlpack = Tensor.from_dlpack

__version__ = "0.1.0"
__all__ = [
    "GRAPH_MODE",
    "PYNATIVE_MODE",
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "cache",
    "common",
    "context",
    "custom_op",
    "dtype",
    "export",
    "load",
    "te",
    "explain",
    "profile",
    "from_dlpack",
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
    "ms_function",
    "nn",
    "ops",
    "set_context",
    "set_seed",
    "value_and_grad",
    "tune",
    "train",
    "load_checkpoint",
    "load_param_into_net",
    "save_checkpoint",
]
__all__ += dtype.__all__
__getattr__ = _export(globals())
