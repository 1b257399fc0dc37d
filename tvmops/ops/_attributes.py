"""What an attribute's name says about its value. MindSpore refuses a wrong one when the primitive is made."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from ..frontend.tensors import tree
from ..ir import dtypes
from ..library.checks import require_choice

_OLDER_NAMES = {"ksize": "kernel_size", "padding": "pad_mode", "format": "data_format"}
# An op may accept only some of these, which it checks when it is called.
_CHOICES = {
    "data_format": ("NCHW", "NHWC", "NCDHW", "NDHWC"),
    "indexing": ("xy", "ij"),
    "reduction": ("none", "mean", "sum", "batchmean", "add", "mul"),
}
_LEAST = {"block_shape": 1, "block_size": 1, "crops": 0, "maxlen": 1, "output_num": 1, "pad_dim_size": 1, "paddings": 0}


def respelled_attributes(given: Mapping[str, Any], known: Container[str]) -> dict[str, Any]:
    """The keywords of a primitive's constructor, with those of earlier releases replaced."""
    found = {name if name in known else _OLDER_NAMES.get(name, name): value for name, value in given.items()}
    if "out_int32" in found and "dtype" in known:
        found["dtype"] = dtypes.int32 if found.pop("out_int32") else dtypes.int64
    return found


def check_attribute(name: str, value: Any) -> None:
    if name in _CHOICES:
        require_choice(name, value, _CHOICES[name])
    elif name in _LEAST and any(isinstance(item, int) and item < _LEAST[name] for item in tree.leaves(value)):
        raise ValueError(f"`{name}` is {value}. Pass nothing below {_LEAST[name]}.")
