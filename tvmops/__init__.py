"""A tensor compiler on Apache TVM with MindSpore's interface."""

from importlib import import_module as _import_module
from typing import Any as _Any

from . import _system as _system  # first, since it says if this system will not do

# isort: split
from . import _old_names, amp, boost, cache, common, communication, context, nn, ops, te, train
from ._exports import explain_missing_modules as _explain_missing_modules
from ._exports import export as _export
from .common import Parameter, ParameterTuple, Tensor, dtype, get_seed, jit, ms_function, set_seed
from .common._hints import JitConfig, jit_class, lazy_inline, mutable
from .common.api import _no_grad as _no_grad
from .common.dtype import *  # noqa: F403
from .common.sparse_tensor import COOTensor, CSRTensor, RowTensor, SparseTensor
from .common.tensor import tensor
from .context import *  # noqa: F403
from .deploy import export, load
from .frontend.cells.frozen import freeze
from .frontend.tensors import foreign as _foreign
from .frontend.tracing.seeds import Generator, default_generator
from .frontend.transforms.custom import custom_op
from .frontend.transforms.gradient import get_grad, grad, value_and_grad
from .frontend.transforms.jacobian import jacfwd, jacrev, jvp, vjp
from .frontend.transforms.taylor import linearize
from .frontend.transforms.vmap import vmap
from .inspection import explain, profile
from .ops.primitive import constexpr
from .tuning import tune

from_dlpack, from_numpy, is_tensor = Tensor.from_dlpack, Tensor.from_numpy, ops.is_tensor
manual_seed, initial_seed, seed = default_generator.manual_seed, default_generator.initial_seed, default_generator.seed
get_rng_state, set_rng_state = default_generator.get_state, default_generator.set_state
bool, int, float = dtype.bool, dtype.int, dtype.float  # not in `__all__`, since they would hide the built-ins

__version__ = "0.1.0"
__all__ = [
    "COOTensor",
    "CSRTensor",
    "Generator",
    "RowTensor",
    "SparseTensor",
    "amp",
    "boost",
    "communication",
    "default_generator",
    "get_rng_state",
    "initial_seed",
    "linearize",
    "manual_seed",
    "seed",
    "set_rng_state",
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
    "set_seed",
    "tensor",
    "value_and_grad",
    "tune",
    "train",
]
__all__ += [*dtype.__all__, *context.__all__]
_TRAINING = {name: value for name in train.__all__ if callable(value := getattr(train, name)) and name not in __all__}
_missing = _export(globals(), _TRAINING)
_old_names.install()
_explain_missing_modules()
_foreign.numpy_door = lambda: _import_module(".numpy_code", __name__)


def __getattr__(name: str) -> _Any:
    is_imported_on_use = name in ("dataset", "mint", "numpy", "onnx")
    return _import_module(f".{name}", __name__) if is_imported_on_use else _missing(name)
