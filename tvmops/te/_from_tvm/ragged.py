"""Reductions whose extents vary from one result to the next, as the windows of adaptive pooling do."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import dtypes
from ...ir.graph import Node
from .known import known_over
from .reducers import combiner_of, is_neutral
from .terms import Box, Compute, Reduction, Term


def rectangular(reduction: Reduction, box: Box) -> tuple[Box, Term | None]:
    """The reduced axes at their longest, and the condition for a point to count."""
    reduced: Box = {}
    condition = reduction.condition
    for axis, extent in reduction.extents.items():
        extents = known_over(extent, box | reduced)
        if extents is None:
            raise ValueError(
                f"reduces over the axis {axis.value!r}, whose extent is not known while tracing. "
                "Give it a fixed extent, and leave terms out with `where=`."
            )
        reduced[axis] = range(extents.max(initial=0))
        if (extents != len(reduced[axis])).any():
            inside = Term("less", dtypes.bool_, (axis, Term("cast", axis.dtype, [extent])))
            condition = inside if condition is None else Term("and", dtypes.bool_, (inside, condition))
    return reduced, condition


def first_axis_apart(compute: Compute, tensors: Sequence[Node]) -> tuple[Compute, Compute] | None:
    """A pooling as one along its first axis, whose result follows `tensors`, and one of that along the others.

    The first reads whole rows, which is several times as fast as finding each element of a window.
    """
    name, box, (read, *others), reduction = compute
    if reduction is None or reduction.condition or others or read.op != "read" or len(reduction.extents) < 2:
        return None
    reducer, ((tap, extent), *rest) = reduction.reducer, reduction.extents.items()
    combiner = combiner_of(reducer, 0)
    axes = [axis for axis, index in enumerate(read.args) if tap in index.variables]
    if (
        not (combiner and is_neutral(reducer.identity[0], combiner))
        or len(axes) != 1
        or read.args[axes[0]].reads_tensors
    ):
        return None
    (axis,) = axes
    bins = (read.args[axis].variables | extent.variables) - {tap}
    if len(bins) != 1 or not bins <= box.keys() or any(tap in other.variables for _, other in rest):
        return None
    (number,) = bins
    shape = tensors[read.value].shape
    rows = [number if at == axis else Term("variable", dtypes.int64, value=str(at)) for at in range(len(shape))]

    def read_of(tensor: int, indices: Sequence[Term], index: Term) -> list[Term]:
        return [Term("read", read.dtype, [*indices[:axis], index, *indices[axis + 1 :]], tensor)]

    along_first = Reduction(reducer, {tap: extent}, None, reducer.identity)
    row_box = {row: box.get(row, range(size)) for row, size in zip(rows, shape)}
    return (
        Compute(name, row_box, read_of(read.value, rows, read.args[axis]), along_first),
        Compute(name, box, read_of(len(tensors), read.args, number), reduction._replace(extents=dict(rest))),
    )
