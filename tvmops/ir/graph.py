"""The graph: pure nodes, each one a primitive applied to earlier nodes."""

from __future__ import annotations

import enum
import functools
import itertools
import math
import operator
import threading
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from .._errors import SourceLine
from . import sizes
from .dtypes import DType, Scalar, bool_
from .expr import Expr, Operand, Position
from .sizes import Size

Shape = tuple[int, ...]
MAX_RANK = 32
MAX_ELEMENTS = 1 << 56  # byte offsets stay within int64
_SERIAL = operator.attrgetter("serial")
_next_serial = itertools.count().__next__


class Kind(enum.Enum):
    """How a primitive takes part in fusion."""

    INPUT = enum.auto()  # lies in memory
    VIEW = enum.auto()  # only computes an index or a number, so every reader gets its own copy
    MAP = enum.auto()  # computes each element on its own
    REDUCE = enum.auto()
    CONTRACT = enum.auto()
    NESTED = enum.auto()  # a contraction of a matrix that it computes from other contractions, and never stores
    SCATTER = enum.auto()  # writes its second operand into its first
    SCAN = enum.auto()
    SORT = enum.auto()
    MARKER = enum.auto()  # stands for its first operand
    COMPOSITE = enum.auto()  # stands for its decomposition
    HOST = enum.auto()  # NumPy computes it, between two kernels
    CONTROL = enum.auto()  # runs a subgraph, any number of times
    TUPLE = enum.auto()  # has its operands as its results
    RESULT = enum.auto()  # is one of the results of its operand


ORDERED_KINDS = (Kind.SCATTER, Kind.SCAN, Kind.SORT)  # each has a kernel to itself, with its producers inlined


class TensorType(NamedTuple):
    shape: Shape
    dtype: DType

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Origin:
    """One application of a user-visible op. Without graph kernel, only nodes of one origin share a kernel."""

    __slots__ = ("op", "line", "layer", "operands", "results", "writes")

    def __init__(self, op: str, line: SourceLine, layer: str = "") -> None:
        self.op, self.line, self.layer = op, line, layer  # the layer is a path within the model
        self.operands: tuple[Shape, ...] = ()  # the shapes that the user knows, whatever the passes make of them
        self.results: tuple[Shape, ...] = ()
        self.writes: list[tuple[Node, Node]] = []  # (operand, its new value), for ops that assign

    def note_shapes(self, operands: Iterable[object], results: Iterable[object]) -> None:
        """An op that is made of others keeps the operands of the first, and the results of the last."""
        self.operands = self.operands or tuple([x.shape for x in operands if isinstance(x, Node)])
        self.results = tuple([x.shape for x in results if isinstance(x, Node)])

    def gradient(self) -> Origin:
        backward = Origin(f"{self.op}Grad", self.line, self.layer)
        backward.operands = backward.results = self.operands
        return backward


class _Building(threading.local):
    """The op that this thread is recording."""

    origin = Origin("", SourceLine("<unknown>", 0))
    # Gives a node's value as an array. The call is then traced anew each time, so it is for sizes that depend on data.
    evaluate: Any = None
    # Told of a node that some values make fail, so that the program can catch the error where it expects it.
    may_raise: Any = staticmethod(lambda node: None)


building = _Building()
PRIMS: dict[str, Prim] = {}


class as_origin:
    """Nodes made within this context belong to `origin`. It is a class because a generator takes thrice as long."""

    __slots__ = ("_origin", "_outer")

    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def __enter__(self) -> None:
        self._outer, building.origin = building.origin, self._origin

    def __exit__(self, *error: object) -> None:
        building.origin = self._outer


class Batch(Protocol):
    """What a batching rule may ask about nodes for one example. The `size` examples lie along a new first axis."""

    size: int

    def varies(self, node: Node) -> bool:
        """Whether the examples have values of their own."""

    def stacked(self, node: Node) -> Node:
        """The values for all examples."""

    def aligned(self, node: Node, rank: int) -> Node:
        """The values for all examples, or their shared one, in a shape that broadcasts to `1 + rank` axes."""

    def pulled_back(self, node: Node, cotangent: Node) -> Sequence[Node | None]:
        """For a `custom_gradient` node, what its rule gives for each example's cotangent."""


class Prim:
    """A primitive: a type rule, a tensor expression, a gradient and a batching rule."""

    kind = Kind.MAP

    def __init__(self, name: str) -> None:
        self.name = name
        PRIMS[name] = self

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *args: Any, **kwargs: Any) -> Node:
        """Check the operands and make the node."""
        raise NotImplementedError

    def rebuilt(self, node: Node) -> Node:
        """What the type rule makes of the operands and attributes of `node`. The verifier compares the two."""
        return self(*node.inputs, *node.attrs)

    def copied(self, node: Node, new: Mapping[Node, Node]) -> Node:
        """`node` within a copy of its graph, which has `new` nodes for the old ones."""
        return node.with_inputs(tuple([new.get(operand, operand) for operand in node.inputs]))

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

    def gradients_of_several(
        self, node: TupleNode, cotangents: Sequence[Node | None], wanted: Sequence[bool]
    ) -> Sequence[Node | None]:
        """As `gradients`, for a node with several results. None stands for a zero cotangent."""
        raise NotImplementedError

    def batched(self, node: Node, batch: Batch) -> Node:
        """`node` for all examples, of which at least one operand varies."""
        raise NotImplementedError


def _operator(name: str, reflected: bool = False) -> Callable[[Node, Node | Scalar], Node]:
    if reflected:
        return lambda self, other: PRIMS[name](other, self)
    return lambda self, other: PRIMS[name](self, other)


class Node:
    """A tensor in the graph. Operators need equal dtypes, which Python numbers take on; `==` is identity."""

    __slots__ = ("prim", "inputs", "attrs", "shape", "dtype", "size", "origin", "serial", "__weakref__")

    def __init__(self, prim: Prim, inputs: tuple[Node, ...], attrs: tuple[Any, ...], shape: Shape, dtype: DType):
        self.prim, self.inputs, self.attrs = prim, inputs, attrs
        self.shape, self.dtype = shape, dtype
        self.size = checked_size(shape) if shape else 1
        self.origin = building.origin
        self.serial = _next_serial()  # ascending along every edge

    def __repr__(self) -> str:
        return f"a {self.dtype} tensor of shape {self.shape}"

    def __bool__(self) -> bool:
        raise TypeError(f"got {self!r} where a Python value is needed. Pass a number or a tuple instead.")

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        """The same op on other operands of the same types."""
        twin = object.__new__(type(self))  # passes copy whole graphs, so this skips the checks
        twin.prim, twin.inputs, twin.attrs = self.prim, inputs, self.attrs
        twin.shape, twin.dtype, twin.size = self.shape, self.dtype, self.size
        twin.origin, twin.serial = self.origin, _next_serial()
        return twin

    def for_batch(self, size: int, inputs: Iterable[Node], attrs: tuple[Any, ...]) -> Node:
        """The same primitive with a result that has one more axis, in front."""
        return Node(self.prim, tuple(inputs), attrs, (size, *self.shape), self.dtype)

    @property
    def type(self) -> TensorType:
        return TensorType(self.shape, self.dtype)

    @property
    def has_sizes(self) -> bool:
        """Whether its shape or its attributes go by symbols."""
        if sizes.current.scope is None:
            return False
        graphs = (each for each in self.attrs if type(each) is Graph)
        return bool(sizes.sizes_in((self.shape, self.attrs))) or any(each.has_sizes for each in graphs)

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


class TupleNode(Node):
    """A node with several results, of `types`. It is no tensor itself: only `prims.result` reads it."""

    __slots__ = ("types",)

    def __init__(self, prim: Prim, inputs: tuple[Node, ...], attrs: tuple[Any, ...], types: Iterable[TensorType]):
        super().__init__(prim, inputs, attrs, (), bool_)
        self.types = tuple(types)

    def __repr__(self) -> str:
        return f"a tuple of {len(self.types)} tensors"

    def with_inputs(self, inputs: tuple[Node, ...]) -> Node:
        twin: Any = super().with_inputs(inputs)
        twin.types = self.types
        return twin


def checked_size(shape: Shape) -> int:
    """The number of elements, for a shape within the limits."""
    if len(shape) > MAX_RANK:
        raise ValueError(f"a tensor may have {MAX_RANK} axes, and this one has {len(shape)}. Merge some with reshape.")
    size = math.prod(shape)
    if size > MAX_ELEMENTS:
        raise MemoryError(f"a tensor of shape {shape} has more than 2**56 elements. Work on smaller pieces.")
    return size


@dataclass(frozen=True, eq=False)
class Graph:
    """A function of its `inputs`, whatever computed those: what one plan computes, or an attribute of a node.

    Each of `writes` is (input, value): when the plan ends, the input holds the value.
    """

    inputs: tuple[Node, ...]
    outputs: tuple[Node, ...]
    writes: tuple[tuple[Node, Node], ...] = ()

    @property
    def results(self) -> tuple[Node, ...]:
        return (*self.outputs, *(value for _, value in self.writes))

    @functools.cached_property
    def nodes(self) -> list[Node]:
        """The computed nodes that the results need, in the program's order."""
        inputs = set(self.inputs)
        return sorted(_reached(self.results, inputs) - inputs, key=_SERIAL)

    @functools.cached_property
    def prims(self) -> set[Prim]:
        return {node.prim for node in self.nodes}

    @functools.cached_property
    def has_sizes(self) -> bool:
        return any(node.has_sizes for node in (*self.inputs, *self.nodes))

    def resized(self, function: Callable[[Size], Any]) -> Graph:
        """A copy with `function` of each Size."""

        def of(part: Any) -> Any:
            return function(part) if type(part) is Size else part.resized(function)

        new = {x: PRIMS["input"](sizes.mapped(function, x.shape), x.dtype) for x in self.inputs}
        for node in self.nodes:
            twin = new[node] = node.with_inputs(tuple(map(new.__getitem__, node.inputs)))
            twin.attrs, twin.shape = sizes.mapped(of, (node.attrs, node.shape), (Size, Graph))
            twin.size = math.prod(twin.shape)
            if isinstance(twin, TupleNode):
                twin.types = sizes.mapped(function, twin.types)
        inputs, outputs = (tuple(map(new.__getitem__, nodes)) for nodes in (self.inputs, self.outputs))
        return Graph(inputs, outputs, tuple((new[target], new[value]) for target, value in self.writes))

    def applied(self, operands: Sequence[Node]) -> list[Node]:
        """The outputs for other inputs, as new nodes."""
        new = dict(zip(self.inputs, operands, strict=True))
        for node in self.nodes:
            new[node] = node.prim.copied(node, new)
        return [new[output] for output in self.outputs]


def ancestors(roots: Iterable[Node], leaves: Container[Node] = ()) -> list[Node]:
    """`roots` and all that they depend on, up to `leaves`, in the order of creation."""
    return sorted(_reached(roots, leaves), key=_SERIAL)


def _reached(roots: Iterable[Node], leaves: Container[Node]) -> set[Node]:
    seen = set(roots)
    pending = list(seen)
    while pending:
        node = pending.pop()
        if node not in leaves:
            for operand in node.inputs:
                if operand not in seen:
                    seen.add(operand)
                    pending.append(operand)
    return seen
