"""Loops and branches. Their gradient and batching rules transform subgraphs, and so are in `autodiff`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ..ir import dtypes
from ..ir.graph import Graph, Kind, Node, Prim, TensorType, TupleNode
from ..ir.walk import closed_over
from .elementwise import cast
from .indexed import gather, scatter
from .run_time import CHECKING
from .sources import constant, placeholder
from .tuples import results
from .views import reshape

__all__ = ["ENDLESS", "branch", "is_harmless", "known_number", "loop", "repeat", "row_of", "with_row"]

ENDLESS = (1 << 63) - 1  # as a loop's count
_COUNT, _FLAG = TensorType((), dtypes.int64), TensorType((), dtypes.bool_)


def known_number(node: Node) -> int | None:
    """The value of an integer or Bool constant."""
    return node.attrs[0] if node.prim is constant else None


def is_harmless(node: Node) -> bool:
    """Whether it may run where the program would not have run it: it neither raises nor takes for ever."""
    return node.prim.kind not in (Kind.HOST, Kind.CONTROL) and node.prim not in CHECKING


def row_of(rows: Node, number: Node) -> Node:
    return gather(rows, [number, *range(rows.ndim - 1)], rows.shape[1:])


def with_row(rows: Node, number: Node, row: Node) -> Node:
    return scatter(rows, [number, *range(row.ndim)], row)


def _require_types(found: Iterable[Node], wanted: Iterable[TensorType], what: str) -> None:
    for number, (node, (shape, dtype)) in enumerate(zip(found, wanted, strict=True)):
        if node.type != (shape, dtype):
            raise TypeError(f"{what} {number} is {node!r}, where {dtype} and shape {shape} are needed.")


def _flag(condition: Node) -> Node:
    return cast(reshape(condition, ()), dtypes.bool_)


class _Loop(Prim):
    """Its operands are the count, the carried values and what the body captures. It stands for:

    trips = 0
    while trips < count:
        go, *carried = body(trips, *carried, *captured)
        trips += 1
        if not go:
            break
    return trips, *carried
    """

    kind = Kind.CONTROL

    def __call__(  # type: ignore[override]
        self, count: Node | int, initial: Sequence[Node], step: Callable[..., Sequence[Node]], tests: bool = False
    ) -> Sequence[Node]:
        """The last carried values. `step(counter, *carried)` gives the next ones, after `go` if it `tests`."""
        sources = [placeholder(*_COUNT), *(placeholder(*each.type) for each in initial)]
        following = step(*sources)
        outputs = following if tests else [constant(True, dtypes.bool_), *following]
        return self.around(count, initial, sources, outputs)[1:]

    def around(
        self, count: Node | int, initial: Sequence[Node], sources: Sequence[Node], outputs: Sequence[Node]
    ) -> Sequence[Node]:
        """All results, for a body that has been recorded on placeholders for the counter and the carried values."""
        body = closed_over(sources, [_flag(outputs[0]), *outputs[1:]])
        count = cast(count, dtypes.int64) if isinstance(count, Node) else constant(count, dtypes.int64)
        return results(self._node((count, *initial, *body.inputs[len(sources) :]), body))

    def _node(self, operands: tuple[Node, ...], body: Graph) -> TupleNode:
        types = [each.type for each in operands[: len(body.outputs)]]
        _require_types(operands, (each.type for each in body.inputs), "operand")
        _require_types(body.outputs, (_FLAG, *types[1:]), "the body's result")
        return TupleNode(self, operands, (body,), types)

    def rebuilt(self, node: Node) -> Node:
        return self._node(node.inputs, *node.attrs)

    def known_trips(self, node: Node) -> int | None:
        count = known_number(node.inputs[0])
        return max(count, 0) if count is not None and known_number(node.attrs[0].outputs[0]) else None


class _Branch(Prim):
    """Its operands are the condition and what either arm captures. Only one arm runs."""

    kind = Kind.CONTROL

    def __call__(  # type: ignore[override]
        self, condition: Node, if_true: Callable[[], Sequence[Node]], if_false: Callable[[], Sequence[Node]]
    ) -> Sequence[Node]:
        start = placeholder(*_FLAG)
        return self.around(condition, start, if_true(), if_false())

    def around(self, condition: Node, start: Node, if_true: Sequence[Node], if_false: Sequence[Node]) -> Sequence[Node]:
        """For arms that have been recorded. They hold the nodes that are younger than `start`."""
        captured = closed_over([start], [*if_true, *if_false]).inputs[1:]
        arms = (Graph(captured, tuple(outputs)) for outputs in (if_true, if_false))
        return results(self._node((_flag(condition), *captured), *arms))

    def _node(self, operands: tuple[Node, ...], if_true: Graph, if_false: Graph) -> TupleNode:
        types = [each.type for each in if_true.outputs]
        _require_types(operands, (_FLAG, *(each.type for each in if_true.inputs)), "operand")
        _require_types(if_false.outputs, types, "the second arm's result")
        return TupleNode(self, operands, (if_true, if_false), types)

    def rebuilt(self, node: Node) -> Node:
        return self._node(node.inputs, *node.attrs)


class _Repeat(Prim):
    """What loops and branches are lowered to. The body assigns to its inputs, and the results are their last values.

    It runs if its first operand is true, and again for as long as it has assigned true to that.
    """

    kind = Kind.CONTROL

    def __call__(self, operands: Sequence[Node], body: Graph) -> TupleNode:
        return TupleNode(self, tuple(operands), (body,), (operands[at].type for at in self.assigned(body)))

    def assigned(self, body: Graph) -> list[int]:
        """For each result, the position of the operand that it starts from."""
        positions = {node: position for position, node in enumerate(body.inputs)}
        return [positions[target] for target, _ in body.writes]

    def rebuilt(self, node: Node) -> Node:
        return self(node.inputs, *node.attrs)


loop, branch, repeat = _Loop("loop"), _Branch("branch"), _Repeat("repeat")
