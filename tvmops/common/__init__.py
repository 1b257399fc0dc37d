"""Tensors, Parameters and dtypes."""

from ..frontend.seeds import get_seed, set_seed
from . import api, dtype, initializer, parameter, tensor
from .api import jit, ms_function
from .parameter import Parameter, ParameterTuple
from .tensor import Tensor

__all__ = [
    "Parameter",
    "ParameterTuple",
    "Tensor",
    "api",
    "dtype",
    "get_seed",
    "initializer",
    "jit",
    "ms_function",
    "parameter",
    "set_seed",
    "tensor",
]
