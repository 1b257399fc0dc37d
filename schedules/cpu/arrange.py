"""Puts the axis that vectors should run along last, before a schedule is chosen."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir.costs import cost_of
from ...ir.kernel import ORDERED, Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, contiguous_axis, count, footprint, points
from ..contraction import as_reduction
from ..unroll import unrolled
from .channel_stencil import fits_channel_stencil
from .common import FEWEST_LANES, SHORT_STRIDE
from .flat_rows import has_flat_rows
from .inner_products import has_few_columns
from .matmul_dataflow import is_better_as_reduction
from .panel_form import fits_panels
from .panel_words import in_words
from .stencil import sliding_operand

_SHORT_AXIS = 8  # a shorter axis leaves most of a vector empty
_SMALL_WINDOW = 9
_WIDEST_RECORD = 16
_WORTH_UNROLLING = 2048  # points; a smaller kernel is over before its own variant would pay
_MAX_UNROLLED_COST = 600


def arranged(kernel: Kernel, cpu: Cpu) -> Kernel:
    """An equivalent kernel whose last axis is long and contiguous, as far as there is such an axis."""
    if kernel.find("dot"):
        if fits_panels(kernel) or fits_channel_stencil(kernel):
            return kernel
        if (words := in_words(kernel)) is not None:
            return words
        if _has_tiny_matrix(kernel):
            return _as_records(as_reduction(kernel))
        if (
            sliding_operand(kernel) is not None
            or has_few_columns(kernel, cpu)
            or not is_better_as_reduction(kernel, cpu)
        ):
            return kernel
        kernel = as_reduction(kernel)
    if len(kernel.loops) < 2 or kernel.find("mix", *ORDERED) or has_flat_rows(kernel, cpu):
        return kernel
    if kernel.reduced and _interleaves_small_reductions(kernel):
        return _as_records(kernel, _outer_phases(kernel))
    if kernel.reduced:
        kernel = kernel.with_last(contiguous_axis(kernel))
    inner = len(kernel.loops) - 1
    if kernel.loops[inner].extent >= _SHORT_AXIS or points(kernel) < _WORTH_UNROLLING:
        return kernel
    short = kernel.reduced if kernel.loops[inner].reduced else (inner,)
    others = [axis for axis in range(inner) if axis not in short]
    if not others:
        return kernel
    longer = max(reversed(others), key=lambda axis: (_fills_vectors(kernel, axis), -_least_stride(kernel, axis)))
    if kernel.loops[longer].extent <= kernel.loops[inner].extent:
        return kernel
    if _least_stride(kernel, longer) <= count(kernel, short) and _can_unroll(kernel, short, _SMALL_WINDOW):
        return _unrolled_along(kernel, short, longer)
    return _with_records(kernel) or _without_records(kernel, short, longer)


def _can_unroll(kernel: Kernel, axes: Sequence[int], most: int) -> bool:
    copies = count(kernel, axes)
    return copies <= most and copies * sum(cost_of(instr.op) for instr in kernel.body) <= _MAX_UNROLLED_COST


def _unrolled_along(kernel: Kernel, axes: Sequence[int], vector_axis: int) -> Kernel:
    return unrolled(kernel, axes, vector_axis).with_last(vector_axis - sum(axis < vector_axis for axis in axes))


def _with_records(kernel: Kernel) -> Kernel | None:
    """Unrolls the short axes that lie innermost in memory, such as a 3 by 3 matrix's, if a long one comes next."""
    by_stride = {_least_stride(kernel, axis): axis for axis in range(len(kernel.loops))}
    fields: list[int] = []
    while (axis := by_stride.get(count(kernel, fields))) is not None and _can_unroll(kernel, fields, _WIDEST_RECORD):
        if fields and kernel.loops[axis].extent >= _SHORT_AXIS:
            return _unrolled_along(kernel, fields, axis)
        fields.append(axis)
    return None


def _without_records(kernel: Kernel, short: Sequence[int], longer: int) -> Kernel:
    """The last resort: vectors along a strided axis, unless narrow ones can stay on the last."""
    is_near = _least_stride(kernel, longer) <= SHORT_STRIDE
    if not is_near and kernel.loops[-1].extent >= FEWEST_LANES and not kernel.loops[-1].reduced:
        return kernel
    if _can_unroll(kernel, short, _SMALL_WINDOW):
        return _unrolled_along(kernel, short, longer)
    return kernel.with_last(longer) if is_near else kernel


def _fills_vectors(kernel: Kernel, axis: int) -> bool:
    """Narrow vectors along a nearly contiguous axis beat wide ones that have to be gathered."""
    return bool(
        kernel.loops[axis].extent >= (FEWEST_LANES if _least_stride(kernel, axis) <= SHORT_STRIDE else _SHORT_AXIS)
    )


def _has_tiny_matrix(kernel: Kernel) -> bool:
    """Whether a contraction maps many rows of a few numbers each to rows as short, as when it rotates points."""
    if (kernel.kept, kernel.reduced) != ((0, 1), (2,)):
        return False
    rows, columns, depth = (loop.extent for loop in kernel.loops)
    cost = columns * (depth + sum(cost_of(instr.op) for instr in kernel.body))
    return bool(rows >= _WORTH_UNROLLING and max(columns, depth) < _SHORT_AXIS and cost <= _MAX_UNROLLED_COST)


def _interleaves_small_reductions(kernel: Kernel) -> bool:
    """Whether vectors would read along one kept axis but write across a short one, as strided windows' gradients do."""
    if len(kernel.kept) < 2 or points(kernel) < _WORTH_UNROLLING:
        return False
    reads = [access for access in accesses(kernel) if access.read is not None]
    if not reads or kernel.stride(max(reads, key=lambda read: footprint(kernel, read)).at, kernel.kept[-2]) not in (
        1,
        -1,
    ):
        return False
    window, phases = count(kernel, kernel.reduced), kernel.loops[kernel.kept[-1]].extent
    cost = window * phases * sum(cost_of(instr.op) for instr in kernel.body)
    return bool(window <= _SMALL_WINDOW and phases <= SHORT_STRIDE and cost <= _MAX_UNROLLED_COST)


def _outer_phases(kernel: Kernel) -> tuple[int, ...]:
    """A short axis just outside the vectors' that decides which terms exist. Unrolling it drops the others."""
    phases = kernel.kept[-3:-2]
    decides = any(kernel.axes_of[ref].intersection(phases) for ref in kernel.find("within"))
    is_short = count(kernel, phases) <= SHORT_STRIDE
    fits = _can_unroll(kernel, (*kernel.reduced, *phases, kernel.kept[-1]), _WIDEST_RECORD)
    return phases if decides and is_short and fits else ()


def _as_records(kernel: Kernel, others: Sequence[int] = ()) -> Kernel:
    """Without the reduced axes, `others` and the last kept axis, whose results are stored together."""
    return unrolled(kernel, (*kernel.reduced, *others, kernel.kept[-1]), kernel.kept[-2])


def _least_stride(kernel: Kernel, axis: int) -> float:
    """The stride along `axis` of the largest access."""
    stride = kernel.stride(max(accesses(kernel), key=lambda access: footprint(kernel, access)).at, axis)
    return abs(stride) if stride else float("inf")
