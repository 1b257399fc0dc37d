"""Index arithmetic: sums of digits with integer weights, closed under division.

A loop over a whole tensor has one flat `Axis`. Views read its digits, `(axis // unit) % size`, and digits that sit
side by side again are joined. So an index mentions as few digits as it can, and those become the kernel's loops.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from .sizes import divides, hint, is_same


class Axis(NamedTuple):
    """A counter from 0 to `extent` - 1."""

    name: str
    extent: int


class Digit(NamedTuple):
    """`(base // unit) % size`. The base is an Axis, a non-negative Index, or an expression that reads a tensor."""

    base: Hashable
    unit: int
    size: int


Term = tuple[Digit, int]


class Index:
    """`offset + sum(weight * digit)`, in a normal form so that equal indices nearly always compare equal."""

    __slots__ = ("terms", "offset", "depth", "_hash")

    def __init__(self, terms: Iterable[Term] = (), offset: int = 0) -> None:
        self.terms, self.offset = _normalised(list(terms), offset)
        # How deeply divisions that did not cancel are nested.
        self.depth: int = max([digit.base.depth + 1 for digit, _ in self.terms if type(digit.base) is Index], default=0)
        self._hash = hash((self.terms, self.offset))

    @staticmethod
    def over(base: Hashable, extent: int) -> Index:
        """The index that is simply `base`, known to lie below `extent`."""
        return Index([(Digit(base, 1, extent), 1)])

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.offset == other.offset and self.terms == other.terms

    def __repr__(self) -> str:
        return f"Index({self.terms}, {self.offset})"

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, Index):
            return Index(self.terms + other.terms, self.offset + other.offset)
        return Index(self.terms, self.offset + other) if other else self

    __radd__ = __add__

    def __mul__(self, factor: int) -> Index:
        if factor == 1:
            return self
        return Index([(digit, weight * factor) for digit, weight in self.terms], self.offset * factor)

    __rmul__ = __mul__

    def __neg__(self) -> Index:
        return self * -1

    def __sub__(self, other: Index | int) -> Index:
        return self + -other

    def __rsub__(self, other: int) -> Index:
        return -self + other

    def __floordiv__(self, divisor: int) -> Index:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: int) -> Index:
        return divmod(self, divisor)[1]

    def __divmod__(self, divisor: int) -> tuple[Index, Index]:
        if divisor == 1:
            return self, ZERO
        high: list[Term] = []
        low: list[Term] = []
        for digit, weight in self.terms:
            if divides(divisor, weight):
                high.append((digit, weight // divisor))
            elif divides(weight, divisor) and divides(cut := divisor // abs(weight), digit.size) and cut < digit.size:
                low.append((Digit(digit.base, digit.unit, cut), weight))
                high.append((Digit(digit.base, digit.unit * cut, digit.size // cut), weight // abs(weight)))
            else:
                low.append((digit, weight))
        least, greatest = _bounds(low, self.offset)
        carry = least // divisor
        rest = Index(low, self.offset - carry * divisor)
        wraps = greatest // divisor - carry
        if not wraps:
            return Index(high, carry), rest
        return Index([*high, (Digit(rest, divisor, wraps + 1), 1)], carry), Index([(Digit(rest, 1, divisor), 1)])

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value."""
        return _bounds(self.terms, self.offset)

    def substitute(self, axis: Axis, value: Index) -> Index:
        """This index with `value` in the place of `axis`."""
        total = Index((), self.offset)
        for digit, weight in self.terms:
            if isinstance(digit.base, Index):
                total += digit.base.substitute(axis, value) // digit.unit % digit.size * weight
            elif digit.base == axis:
                total += value // digit.unit % digit.size * weight
            else:
                total += Index([(digit, weight)])
        return total

    def digits(self) -> Iterable[Digit]:
        """Every digit of an axis or of an expression in this index, those under a division included."""
        for digit, _ in self.terms:
            if isinstance(digit.base, Index):
                yield from digit.base.digits()
            else:
                yield digit


def _bounds(terms: Iterable[Term], offset: int) -> tuple[int, int]:
    spans = [weight * (digit.size - 1) for digit, weight in terms]
    return offset + sum(span for span in spans if span < 0), offset + sum(span for span in spans if span > 0)


def _normalised(terms: list[Term], offset: int) -> tuple[tuple[Term, ...], int]:
    weights: dict[Digit, int] = {}
    while terms:
        digit, weight = terms.pop()
        base = digit.base
        if isinstance(base, Index) and digit.unit == 1 and base.bounds[1] < digit.size:
            terms += [(inner, inner_weight * weight) for inner, inner_weight in base.terms]
            offset += base.offset * weight
            continue
        weight += weights.pop(digit, 0)
        # A digit of size 1 is zero, but one that reads a tensor stays: it carries a range check.
        if weight == 0 or (digit.size <= 1 and isinstance(base, Axis | Index)):
            continue
        for other in (each for each in weights if each.base == base):
            (lower, lower_weight), (upper, upper_weight) = sorted(
                [(digit, weight), (other, weights[other])], key=lambda term: hint(term[0].unit)
            )
            if is_same(upper.unit, lower.unit * lower.size) and is_same(upper_weight, lower_weight * lower.size):
                del weights[other]
                terms.append((Digit(base, lower.unit, lower.size * upper.size), lower_weight))
                break
        else:
            weights[digit] = weight
    return tuple(sorted(weights.items(), key=_rank) if len(weights) > 1 else weights.items()), offset


def _rank(term: Term) -> tuple[int, int, int]:
    digit, weight = term
    return -abs(hint(weight)), hint(digit.unit), hint(digit.size)


ZERO = Index()


def flatten(coordinates: Sequence[Index | int], shape: Sequence[int]) -> Index:
    """The row-major position of `coordinates`."""
    terms: list[Term] = []
    offset, stride = 0, 1
    for coordinate, extent in zip(reversed(coordinates), reversed(shape), strict=True):
        if isinstance(coordinate, Index):
            terms += [(digit, weight * stride) for digit, weight in coordinate.terms]
            offset += coordinate.offset * stride
        else:
            offset += coordinate * stride
        stride *= extent
    return Index(terms, offset)


def unflatten(position: Index, shape: Sequence[int]) -> tuple[Index, ...]:
    """The coordinates of a row-major position."""
    coordinates = []
    for extent in reversed(shape[1:]):
        position, coordinate = divmod(position, extent)
        coordinates.append(coordinate)
    return (position, *reversed(coordinates)) if shape else ()


def regrouped(coordinates: Sequence[Index], shape: Sequence[int], new_shape: Sequence[int]) -> tuple[Index, ...]:
    """The same element's coordinates in another shape, dividing only within each group of axes that is cut anew."""
    ends, new_ends = ({math.prod(each[:end]): end for end in range(len(each) + 1)} for each in (shape, new_shape))
    shared = ((ends[size], new_ends[size]) for size in ends if size in new_ends and 1 < size < math.prod(shape))
    borders = (0, 0), *shared, (len(shape), len(new_shape))
    found: list[Index] = []
    for (start, new_start), (end, new_end) in itertools.pairwise(borders):
        found += unflatten(flatten(coordinates[start:end], shape[start:end]), new_shape[new_start:new_end])
    return tuple(found)
