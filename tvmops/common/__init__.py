"""Tensors, Parameters and dtypes."""

from . import api, dtype, parameter, tensor
from .api import jit, ms_function
from .parameter import Parameter, ParameterTuple
from .tensor import Tensor

__all__ = ["Parameter", "ParameterTuple", "Tensor", "api", "dtype", "jit", "ms_function", "parameter", "tensor"]
