"""Pooling to a given size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import float64
from ...ir.graph import Node, Shape
from ...ir.sizes import type_of
from ...library.adaptive_pooling import Bins
from ...library.checks import Ints, as_tuple, require_float

Size = int | Sequence[int | None]  # None keeps an axis as it is


def bin_counts(size: Size, rank: int) -> tuple[int | None, ...]:
    given: tuple[Any, ...] = tuple(size) if isinstance(size, tuple | list) else (size,) * rank
    if not all(count is None or type_of(count) is int for count in given):
        raise TypeError(f"`output_size` is {size!r}. Pass an int, or a tuple of ints and Nones.")
    if len(given) != rank or any(count is not None and count < 1 for count in given):
        raise ValueError(f"`output_size` is {size}. Pass one size or {rank}, each 1 or more.")
    return given


def _bins(shape: Shape, size: Size, rank: int) -> Bins:
    if len(shape) not in (rank + 1, rank + 2) or not all(shape[-rank:]):
        raise ValueError(f"the input has shape {shape}. Pass a batch axis, a channel axis and {rank} more, not empty.")
    return Bins(shape, [count or length for length, count in zip(shape[-rank:], bin_counts(size, rank))])


def adaptive_avg_pool1d(input: Node, output_size: Size) -> Node:
    """The means of `output_size` nearly equal stretches of the last axis."""
    return _bins(input.shape, output_size, 1).mean(input)


def adaptive_avg_pool2d(input: Node, output_size: Size) -> Node:
    """The means of nearly equal patches of the last two axes. In `output_size`, None keeps an axis as it is."""
    return _bins(input.shape, output_size, 2).mean(input)


def adaptive_avg_pool3d(input: Node, output_size: Size) -> Node:
    """The means of nearly equal blocks of the last three axes. In `output_size`, None keeps an axis as it is."""
    bins = _bins(input.shape, output_size, 3)
    if input.dtype.is_integer:  # MindSpore takes them only in three dimensions, and truncates
        return prims.cast(bins.mean(prims.cast(input, float64)), input.dtype)
    return bins.mean(input)


def _mean_grad(dy: Node, shape: Ints, rank: int) -> Node:
    require_float(dy)
    return _bins(as_tuple(shape), dy.shape[-rank:], rank).spread(dy)


def adaptive_avg_pool2d_grad(input_grad: Node, orig_input_shape: Ints) -> Node:
    """AdaptiveAvgPool2D's gradient, for an input of that shape."""
    return _mean_grad(input_grad, orig_input_shape, 2)


def adaptive_avg_pool3d_grad(input_grad: Node, orig_input_shape: Ints) -> Node:
    """AdaptiveAvgPool3D's gradient, for an input of that shape."""
    return _mean_grad(input_grad, orig_input_shape, 3)


def adaptive_max_pool1d(input: Node, output_size: Size) -> Node:
    """The largest elements of `output_size` nearly equal stretches of the last axis."""
    return _bins(input.shape, output_size, 1).max(input)[0]


def adaptive_max_pool2d(input: Node, output_size: Size, return_indices: bool = False) -> Node | tuple[Node, Node]:
    """The largest elements of nearly equal patches, and with `return_indices` their int64 positions in the image."""
    found = _bins(input.shape, output_size, 2).max(input)
    return found if return_indices else found[0]


def adaptive_max_pool2d_with_indices(input: Node, output_size: Size) -> tuple[Node, Node]:
    """The largest elements of nearly equal patches, and their int64 positions in the image."""
    return _bins(input.shape, output_size, 2).max(input)


def adaptive_max_pool3d(input: Node, output_size: Size, return_indices: bool = False) -> Node | tuple[Node, Node]:
    """The largest elements of nearly equal blocks, and with `return_indices` their int32 positions in the volume."""
    largest, positions = _bins(input.shape, output_size, 3).max(input)
    return (largest, prims.cast(positions, dtypes.int32)) if return_indices else largest


def adaptive_max_pool3d_with_indices(x: Node, output_size: Ints) -> Node | tuple[Node, Node]:
    """The largest elements of nearly equal blocks, and their int32 positions in the volume."""
    return adaptive_max_pool3d(x, output_size, True)
