"""Parameters."""

from ..frontend.parameter import Parameter, ParameterTuple

__all__ = ["Parameter", "ParameterTuple"]
