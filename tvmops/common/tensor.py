"""The Tensor."""

from ..frontend.tensor import Tensor

__all__ = ["Tensor"]
