"""Tensors, Parameters and dtypes."""

from ..frontend.tracing.seeds import get_seed, set_seed
from . import api, dtype, initializer, parameter, sparse_tensor, tensor
from ._hints import JitConfig, jit_class, lazy_inline, mutable
from .api import jit, ms_function
from .dtype import *  # noqa: F403
from .parameter import Parameter, ParameterTuple
from .sparse_tensor import COOTensor, CSRTensor, RowTensor
from .tensor import Tensor

__all__ = [
    "COOTensor",
    "CSRTensor",
    "JitConfig",
    "RowTensor",
    "sparse_tensor",
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "api",
    "dtype",
    "get_seed",
    "initializer",
    "jit",
    "jit_class",
    "lazy_inline",
    "ms_function",
    "mutable",
    "parameter",
    "set_seed",
    "tensor",
]
__all__ += dtype.__all__
