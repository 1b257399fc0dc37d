"""The graph: pure nodes, each one a primitive applied to earlier nodes."""

from __future__ import annotations

import enum
import itertools
import math
import threading
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple

from .._errors import SourceLine
from .dtypes import DType, Scalar
from .expr import Expr, Operand, Position

Shape = tuple[int, ...]
MAX_RANK = 32
MAX_ELEMENTS = 1 << 56  # byte offsets stay within int64


class Kind(enum.Enum):
    """How a primitive takes part in fusion."""

    INPUT = enum.auto()  # lies in memory
    VIEW = enum.auto()  # only computes an index or a number, so every reader gets its own copy
    MAP = enum.auto()  # computes each element on its own
    REDUCE = enum.auto()
    CONTRACT = enum.auto()
    SCATTER = enum.auto()  # writes its second operand into its first
    SCAN = enum.auto()
    SORT = enum.auto()
    MARKER = enum.auto()  # stands for its first operand


ORDERED_KINDS = (Kind.SCATTER, Kind.SCAN, Kind.SORT)  # each has a kernel to itself, with its producers inlined


class Origin:
    """One application of a user-visible op. Without graph kernel, only nodes of one origin share a kernel."""

    __slots__ = ("op", "line", "writes")

    def __init__(self, op: str, line: SourceLine) -> None:
        self.op, self.line = op, line
        self.writes: list[tuple[Node, Node]] = []  # (operand, its new value), for ops that assign


class _Building(threading.local):
    """The op that this thread is recording."""

    origin = Origin("", SourceLine("<unknown>", 0))
    # Gives a node's value as an array. The call is then traced anew each time, so it is for sizes that depend on data.
    evaluate: Any = None


building = _Building()
PRIMS: dict[str, Prim] = {}


class Prim:
    """A primitive: a type rule, a tensor expression and a gradient."""

    kind = Kind.MAP

    def __init__(self, name: str) -> None:
        self.name = name
        PRIMS[name] = self

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *args: Any, **kwargs: Any) -> Node:
        """Check the operands and make the node."""
        raise NotImplementedError

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        """The element of `node` at `at`."""
        raise NotImplementedError

    def ordered_axes(self, node: Node) -> tuple[int, ...]:
        """For the `ORDERED_KINDS`: the axes along which the points of the loop depend on each other."""
        raise NotImplementedError

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        """The cotangent of one operand, which may still have the broadcast shape; None for zero."""
        return None

    def gradients(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        """The cotangent of each operand that is `wanted`."""
        return [self.gradient(node, cotangent, i) if is_wanted else None for i, is_wanted in enumerate(wanted)]


def _operator(name: str, reflected: bool = False) -> Callable[[Node, Node | Scalar], Node]:
    if reflected:
        return lambda self, other: PRIMS[name](other, self)
    return lambda self, other: PRIMS[name](self, other)


class Node:
    """A tensor in the graph. Operators need equal dtypes, which Python numbers take on; `==` is identity."""

    __slots__ = ("prim", "inputs", "attrs", "shape", "dtype", "size", "origin", "serial", "__weakref__")
    _serials = itertools.count()

    def __init__(self, prim: Prim, inputs: tuple[Node, ...], attrs: tuple[Any, ...], shape: Shape, dtype: DType):
        self.prim, self.inputs, self.attrs, self.shape, self.dtype = prim, inputs, attrs, shape, dtype
        self.size = checked_size(shape)
        self.origin = building.origin
        self.serial = next(self._serials)  # ascending along every edge

    def __repr__(self) -> str:
        return f"a {self.dtype} tensor of shape {self.shape}"

    def __bool__(self) -> bool:
        raise TypeError(f"got {self!r} where a Python value is needed. Pass a number or a tuple instead.")

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __gt__ = _operator("less"), _operator("less", True)
    __le__, __ge__ = _operator("less_equal"), _operator("less_equal", True)
    __and__, __or__, __xor__ = _operator("and"), _operator("or"), _operator("xor")
    __lshift__, __rshift__ = _operator("shift_left"), _operator("shift_right")

    def __neg__(self) -> Node:
        return PRIMS["neg"](self)

    def __invert__(self) -> Node:
        return PRIMS["not"](self)


def checked_size(shape: Shape) -> int:
    """The number of elements, for a shape within the limits."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"a tensor may have {MAX_RANK} axes, and this one has {len(shape)}. Merge some with reshape.")
    size = math.prod(shape)
    if size > MAX_ELEMENTS:
        raise MemoryError(f"a tensor of shape {shape} has more than 2**56 elements. Work on smaller pieces.")
    return size


class Graph(NamedTuple):
    """What one plan computes. Each of `writes` is (input, value): when the plan ends, the input holds the value."""

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    writes: tuple[tuple[Node, Node], ...] = ()

    @property
    def results(self) -> tuple[Node, ...]:
        return (*self.outputs, *(value for _, value in self.writes))


def ancestors(roots: Iterable[Node], leaves: Container[Node] = ()) -> list[Node]:
    """`roots` and all that they depend on, up to `leaves`, in the order of creation."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        node = pending.pop()
        if node not in leaves:
            for operand in node.inputs:
                if operand not in seen:
                    seen.add(operand)
                    pending.append(operand)
    return sorted(seen, key=lambda node: node.serial)
