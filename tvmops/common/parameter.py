"""Parameters."""

from ..frontend.tensors.parameter import Parameter, ParameterTuple

__all__ = ["Parameter", "ParameterTuple"]
