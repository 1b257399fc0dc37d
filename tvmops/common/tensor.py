"""The Tensor."""

from typing import Any

from ..frontend.tensors.tensor import Tensor

__all__ = ["Tensor", "tensor"]


def tensor(input_data: object = None, dtype: object = None, *args: Any, **kwargs: Any) -> Tensor:
    """`Tensor(...)`, as a function."""
    return Tensor(input_data, dtype, *args, **kwargs)
