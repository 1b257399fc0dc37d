"""Tensor expressions: what one element of a result is, in terms of elements of the operands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import dtypes
from .dtypes import DType, Scalar
from .index import Index, flatten, regrouped, unflatten
from .sizes import is_same


class Expr:
    """A scalar expression. `op` is a scalar operation, or one of the forms that this module builds."""

    __slots__ = ("op", "dtype", "args", "attr")

    def __init__(self, op: str, dtype: DType, args: tuple[Expr, ...] = (), attr: Any = None) -> None:
        self.op, self.dtype, self.args, self.attr = op, dtype, args, attr


class Within(NamedTuple):
    """The condition `0 <= position < size`."""

    position: Index
    size: int


Guards = tuple[Within, ...]


class Position:
    """An element of a tensor, by flat index and by coordinates. `guards` say when it is wanted at all."""

    __slots__ = ("flat", "shape", "guards", "given_coordinates", "_coordinates")

    def __init__(
        self, flat: Index, shape: tuple[int, ...], guards: Guards = (), coordinates: tuple[Index, ...] | None = None
    ) -> None:
        self.flat, self.shape, self.guards = flat, shape, guards
        self.given_coordinates = self._coordinates = coordinates  # they may say more than dividing `flat` would

    @property
    def coordinates(self) -> tuple[Index, ...]:
        if self._coordinates is None:
            self._coordinates = unflatten(self.flat, self.shape)
        return self._coordinates


class Operand:
    """A tensor as a tensor expression sees it."""

    __slots__ = ("shape", "dtype", "_guards", "_read")

    def __init__(self, shape: tuple[int, ...], dtype: DType, guards: Guards, read: Callable[[Position], Expr]) -> None:
        self.shape, self.dtype, self._guards, self._read = shape, dtype, guards, read

    def __getitem__(self, coordinates: Sequence[Index | int]) -> Expr:
        indices = tuple(at if isinstance(at, Index) else Index((), at) for at in coordinates)
        return self._read(Position(flatten(indices, self.shape), self.shape, self._guards, indices))

    def flat(self, index: Index) -> Expr:
        """The element at a row-major position."""
        return self._read(Position(index, self.shape, self._guards))

    def reshaped(self, at: Position) -> Expr:
        """The element that a reshape puts at `at`.

        Under a guard a coordinate may seem to run past its axis, and so into the next one of the flat index. Dividing
        that would not cancel, so the axes that the reshape keeps apart are handed on apart.
        """
        if not at.guards or at.given_coordinates is None:
            return self.flat(at.flat)
        coordinates = regrouped(at.given_coordinates, at.shape, self.shape)
        return self._read(Position(at.flat, self.shape, self._guards, coordinates))

    def broadcast(self, at: Position) -> Expr:
        """The element that broadcasting puts at `at`."""
        if self.shape == at.shape:
            return self._read(at)
        trailing = at.coordinates[len(at.shape) - len(self.shape) :] if self.shape else ()
        return self[[0 if extent == 1 else index for index, extent in zip(trailing, self.shape)]]

    def read_or(self, coordinates: Sequence[Index], otherwise: Expr, also: Guards = ()) -> Expr:
        """The element at `coordinates`, or `otherwise` where they fall outside or a condition in `also` fails."""
        conditions = []
        for condition in (*map(Within, coordinates, self.shape), *also):
            least, greatest = condition.position.bounds
            if greatest < 0 or least >= condition.size:
                return otherwise
            if least < 0 or greatest >= condition.size:
                conditions.append(condition)
        value = Operand(self.shape, self.dtype, (*self._guards, *conditions), self._read)[coordinates]
        if not conditions:
            return value
        return Expr("select", self.dtype, (Expr("inside", dtypes.bool_, attr=tuple(conditions)), value, otherwise))


def constant(value: Scalar, dtype: DType) -> Expr:
    return constant_word(dtypes.to_word(dtypes.represent(value, dtype), dtype), dtype)


def constant_word(word: int, dtype: DType) -> Expr:
    """A number reaches the kernel as an argument, so another value needs no other kernel. Only zero is built in."""
    return Expr("zero" if is_same(word, 0) else "scalar", dtype, attr=word)


def index_value(index: Index) -> Expr:
    """An index as an int64 value."""
    return Expr("position", dtypes.int64, attr=index)


def checked_index(value: Expr, size: int, at: Position, op: str) -> Index:
    """An integer from a tensor as an index below `size`. Negatives count from the end; the rest raises IndexError."""
    return Index.over(Expr("checked", dtypes.int64, (value,), (size, at.guards, op)), size)
