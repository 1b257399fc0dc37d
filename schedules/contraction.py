"""Reads a `dot` kernel as a batch of matrix products."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..ir.kernel import Body, Kernel, Store
from .analysis import count


class Span(NamedTuple):
    """Axes that are counted as one, the last fastest.

    The last `merged` of them form a run: the code that the span is for finds the same elements when the last axis
    simply counts on through all of them.
    """

    axes: tuple[int, ...]
    merged: int

    @property
    def run(self) -> tuple[int, ...]:
        return self.axes[len(self.axes) - self.merged :]

    @property
    def outer(self) -> tuple[int, ...]:
        return self.axes[: len(self.axes) - self.merged]


class Roles(NamedTuple):
    """`left` does not vary along `columns`, and `right` does not vary along `rows`."""

    left: int
    right: int
    batch: tuple[int, ...]
    rows: tuple[int, ...]
    columns: tuple[int, ...]

    def sizes(self, kernel: Kernel) -> list[int]:
        """The number of products, and the rows, columns and depth of each."""
        return [count(kernel, axes) for axes in (self.batch, self.rows, self.columns, kernel.reduced)]


def dot_of(kernel: Kernel) -> int:
    (dot,) = kernel.find("dot")
    return dot


def epilogue(kernel: Kernel) -> list[int]:
    """The instructions between the dot and the stores."""
    return kernel.needed((ref for store in kernel.stores for ref in (store.at, *store.values)), [dot_of(kernel)])


def span_for(kernel: Kernel, refs: Iterable[int], axes: Sequence[int]) -> Span:
    """`axes` with the longest run that the instructions `refs` allow."""
    body = kernel.body
    weights = [
        {body[term].attr: weight for term, weight in zip(body[ref].args, body[ref].attr[0]) if body[term].op == "axis"}
        for ref in refs
        if body[ref].op == "index"
    ]
    merged = min(len(axes), 1)
    while merged < len(axes):
        outer, inner = axes[-merged - 1], axes[-merged]
        if any(of.get(outer, 0) != of.get(inner, 0) * kernel.loops[inner].extent for of in weights):
            break
        merged += 1
    return Span(tuple(axes), merged)


def roles_of(kernel: Kernel, swapped: bool, one_run: bool = True) -> Roles | None:
    """The roles with the dot's operands in their order or `swapped`; None if no axis can be the columns.

    With `one_run`, axes that would break the columns into several runs count as batch axes instead.
    """
    left, right = kernel.body[dot_of(kernel)].args[:: -1 if swapped else 1]
    on_left, on_right = kernel.axes_of[left], kernel.axes_of[right]
    free = [axis for axis in kernel.kept if axis not in on_left]
    columns = span_for(kernel, [*kernel.needed([right]), *epilogue(kernel)], free).run if one_run else tuple(free)
    rows = tuple(axis for axis in kernel.kept if axis not in on_right and axis not in columns)
    batch = tuple(axis for axis in kernel.kept if axis not in rows + columns)
    return Roles(left, right, batch, rows, columns) if columns else None


def is_tileable(kernel: Kernel) -> bool:
    """Whether the elements of both operands are each used for several sums."""
    return not any(kernel.axes_of[operand].issuperset(kernel.kept) for operand in kernel.body[dot_of(kernel)].args)


def as_reduction(kernel: Kernel) -> Kernel:
    """The same kernel with a product and a sum in the place of its dot."""
    body, renamed = Body(), list[int]()
    for ref, instr in enumerate(kernel.body):
        args = tuple(renamed[arg] for arg in instr.args)
        if instr.op == "dot":
            renamed.append(body.add("reduce", instr.dtype, (body.add("mul", instr.dtype, args),), "add"))
        else:
            renamed.append(body.add(instr.op, instr.dtype, args, instr.attr, tag=ref))
    stores = (Store(buffer, renamed[at], tuple(renamed[ref] for ref in values)) for buffer, at, values in kernel.stores)
    return Kernel(kernel.loops, kernel.buffers, tuple(body.instrs), tuple(stores))
