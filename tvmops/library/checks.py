"""Checks of axes, shapes and dtypes that many ops share."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..ir import dtypes
from ..ir.dtypes import DType, Scalar
from ..ir.graph import Node

Value = Node | Scalar
Ints = int | Sequence[int]
Pairs = Sequence[Sequence[int]]


def as_tuple(values: Ints) -> tuple[int, ...]:
    return (values,) if isinstance(values, int) else tuple(values)


def axis_in(axis: int, rank: int) -> int:
    """`axis` counted from the front. A 0-d tensor answers to axes 0 and -1."""
    span = max(rank, 1)
    if not -span <= axis < span:
        raise ValueError(f"axis {axis} is out of range for {rank} axes. Pass one from {-span} to {span - 1}.")
    return axis % span


def axes_in(axes: Ints, rank: int) -> tuple[int, ...]:
    """Distinct axes counted from the front."""
    found = tuple(axis_in(axis, rank) for axis in as_tuple(axes))
    if len(set(found)) < len(found):
        raise ValueError(f"axes {as_tuple(axes)} name an axis twice. Name each once.")
    return found if rank else ()


def counting_dtype(most: int, usual: DType = dtypes.int32) -> DType:
    """For positions or counts up to `most`: `usual`, or int64 where that would wrap."""
    return dtypes.int64 if usual is dtypes.int32 and most >= 1 << 31 else usual


def require_float(*tensors: Node) -> None:
    for x in tensors:
        if not x.dtype.is_float:
            raise TypeError(f"{x.dtype} is not supported. Cast the input to a float type.")


def require_shape(name: str, x: Node, shape: Sequence[int]) -> None:
    if x.shape != tuple(shape):
        raise ValueError(f"`{name}` has shape {x.shape}. Pass one of shape {tuple(shape)}.")


def require_rank(name: str, x: Node, *ranks: int) -> None:
    if x.ndim not in ranks:
        raise ValueError(f"`{name}` has shape {x.shape}. Pass a tensor with {' or '.join(map(str, ranks))} axes.")


def require_least_rank(name: str, x: Node, rank: int) -> None:
    if x.ndim < rank:
        raise ValueError(f"`{name}` has shape {x.shape}. Pass a tensor with {rank} or more axes.")


def require_at_least(name: str, values: Ints, least: int) -> None:
    if any(value < least for value in as_tuple(values)):
        raise ValueError(f"`{name}` is {values}. Pass nothing below {least}.")


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"`{name}` is {value!r}. Pass one of {', '.join(map(repr, choices))}.")


def require_probability(name: str, value: object) -> None:
    if not isinstance(value, int | float):
        raise TypeError(f"`{name}` is {value!r}. Pass a number from 0 to 1.")
    if not 0 <= value <= 1:
        raise ValueError(f"`{name}` is {value}. Pass a number from 0 to 1.")
