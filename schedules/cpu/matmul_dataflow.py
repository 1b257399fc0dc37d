"""Decides how a contraction's operands reach the register tile, and how its sums reach the epilogue.

The tile holds vectors along the columns. So the right operand is packed, unless few rows use it, while the left one
is read a number at a time, if possible from where it lies. Either operand may play either part, and a rough count of
cycles decides. That is why a large weight is not packed for a few rows of input, and a convolution copies no windows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import accesses, bytes_moved, count
from ..base import Params, ceil_divide
from ..contraction import Roles, Span, dot_of, epilogue, is_tileable, roles_of, span_for
from .common import LINE_BYTES, SHORT_STRIDE, from_memory

IN_PLACE, ALONG_DEPTH, ALONG_ROWS, ALONG_COLUMNS = range(4)
_TRANSPOSE_CYCLES = 3  # per vector
_FETCH_CYCLES = 2  # per vector, when no arithmetic hides it
_RUN_CYCLES = 6
_PRODUCT_CYCLES = 200
_ROW_CYCLES = 30  # to end one row of a reduction
_COLUMNS_PER_BLOCK = 192
_FEW_ROWS = 16
_RUNNING_BYTES = 8  # of a reduction's sum
_SHALLOW = 8
_LONG_ROW = 128


class Route(NamedTuple):
    """The way of one operand, or of the sums."""

    along: int  # where its vectors run
    rows_merged: int
    columns_merged: int
    depth_merged: int


class Dataflow(NamedTuple):
    """Which operand plays which part, and the routes of both into the register tile and of the sums out of it."""

    roles: Roles
    left: Route
    right: Route
    sums: Route

    def encoded(self) -> dict[str, int]:
        """As part of a variant: the generic kernel no longer has the strides that all this was read from."""
        roles = self.roles
        numbers = {"left": roles.left, "right": roles.right}
        numbers |= {name: sum(1 << axis for axis in getattr(roles, name)) for name in ("batch", "rows", "columns")}
        for name in self._fields[1:]:
            numbers |= {f"{name}_{field}": value for field, value in getattr(self, name)._asdict().items()}
        return numbers

    @classmethod
    def decoded(cls, variant: Params) -> Dataflow:
        masks = (variant[name] for name in ("batch", "rows", "columns"))
        groups = (tuple(axis for axis in range(mask.bit_length()) if mask >> axis & 1) for mask in masks)
        routes = (Route(*(variant[f"{name}_{field}"] for field in Route._fields)) for name in cls._fields[1:])
        return cls(Roles(variant["left"], variant["right"], *groups), *routes)


class Choice(NamedTuple):
    swapped: int  # whether the dot's second operand is the left one
    packed: int  # whether the right operand is


class Estimate(NamedTuple):
    """Cycles for all the products, if each operand is fetched once."""

    dataflow: Dataflow
    tile: tuple[int, int]  # rows, and vectors in each
    multiply: float
    left: float
    right: float
    sums: float

    @property
    def total(self) -> float:
        return self.multiply + self.left + self.right + self.sums


def tile_lanes(kernel: Kernel, cpu: Cpu) -> int:
    return cpu.isa.vector_bytes // max(4, kernel.body[dot_of(kernel)].dtype.itemsize)


def source_of(kernel: Kernel, ref: int) -> int:
    """The instruction under an operand's casts."""
    while kernel.body[ref].op == "cast":
        (ref,) = kernel.body[ref].args
    return ref


def is_plain_load(kernel: Kernel, ref: int) -> bool:
    """Whether it is a load with no condition, and a fixed stride along each axis."""
    load = kernel.body[ref]
    if load.op != "load" or len(load.args) > 1:
        return False
    return all(kernel.body[term].op == "axis" for term in kernel.body[load.args[0]].args)


def reach(kernel: Kernel, ref: int, axes: Iterable[int]) -> int:
    """How many bytes a plain load ranges over along `axes`."""
    load = kernel.body[source_of(kernel, ref)]
    steps = (abs(kernel.stride(load.args[0], axis)) * (kernel.loops[axis].extent - 1) for axis in axes)
    return (sum(steps) + 1) * load.dtype.itemsize


def estimates(kernel: Kernel, cpu: Cpu) -> dict[Choice, Estimate]:
    """The best dataflow for each choice that works."""
    found = {}
    for swapped in (0, 1):
        if roles := roles_of(kernel, bool(swapped)):
            estimator = _Estimator(kernel, cpu, roles)
            packed = [estimator.run(packed=True)]
            broader = roles_of(kernel, bool(swapped), one_run=False)
            if broader and broader != roles and broader.rows:
                packed.append(_Estimator(kernel, cpu, broader).run(packed=True))
            found[Choice(swapped, 1)] = min(packed, key=lambda estimate: estimate.total)
            if estimator.may_leave_right():
                found[Choice(swapped, 0)] = estimator.run(packed=False)
    return found


def is_better_as_reduction(kernel: Kernel, cpu: Cpu) -> bool:
    """Whether a tile would not pay, as for a matrix times a vector, or cannot be made."""
    if _is_shallow(kernel):
        return True
    found = estimates(kernel, cpu).values()
    if not found or is_tileable(kernel):
        return not found
    sums_stay_near = count(kernel, kernel.kept) * _RUNNING_BYTES <= cpu.l1_bytes // 2
    is_far = from_memory(kernel, cpu) or (sums_stay_near and bytes_moved(kernel) > cpu.threads * cpu.l2_bytes)
    if is_far and len(kernel.reduced) == 1:  # the reductions read longer stretches
        return True
    operands = kernel.needed(kernel.body[dot_of(kernel)].args)
    span = span_for(kernel, operands, kernel.reduced)
    per_step = _cycles(kernel, _indices(kernel, operands), span, tile_lanes(kernel, cpu), -1)
    cycles = count(kernel, kernel.kept) * (count(kernel, kernel.reduced) * per_step + _ROW_CYCLES)
    return cycles < min(estimate.total for estimate in found)


def _is_shallow(kernel: Kernel) -> bool:
    """Whether rows are long and sums short, so that a tile would mostly move them through its scratch space."""
    if not kernel.kept or count(kernel, kernel.reduced) > _SHALLOW or kernel.loops[kernel.kept[-1]].extent < _LONG_ROW:
        return False
    return all(kernel.stride(access.at, kernel.kept[-1]) in (0, 1) for access in accesses(kernel))


def _indices(kernel: Kernel, refs: Iterable[int]) -> list[int]:
    return [kernel.body[ref].args[0] for ref in refs if kernel.body[ref].op == "load"]


def _cycles(kernel: Kernel, indices: Iterable[int], span: Span, lanes: int, surcharge: int) -> float:
    """Per element, for moving vectors along `span`."""
    per_vector = 1 + surcharge
    for index in indices:
        stride = kernel.stride(index, span.axes[-1])
        per_vector += 3 * lanes if stride is None or abs(stride) > SHORT_STRIDE else abs(stride) ** 2
    run = count(kernel, span.run)
    return (ceil_divide(run, lanes) * per_vector + _RUN_CYCLES) / run


class _Estimator:
    def __init__(self, kernel: Kernel, cpu: Cpu, roles: Roles) -> None:
        self.kernel, self.cpu, self.roles, self.lanes = kernel, cpu, roles, tile_lanes(kernel, cpu)
        self.batch, self.rows, self.columns, self.depth = roles.sizes(kernel)

    def run(self, packed: bool) -> Estimate:
        kernel, roles, rows, columns, depth = self.kernel, self.roles, self.rows, self.columns, self.depth
        left, left_cycles = self._route(kernel.needed([roles.left]), [], {ALONG_DEPTH: 0, ALONG_ROWS: 0})
        left_cycles = (left_cycles + 2 * _FETCH_CYCLES / self.lanes) * rows * depth
        if self._may_leave_left():
            touched = reach(kernel, roles.left, (*roles.rows, *kernel.reduced)) / kernel.body[roles.left].dtype.itemsize
            left, left_cycles = left._replace(along=IN_PLACE), min(touched, rows * depth) / self.lanes
        right, right_cycles = self._route(
            kernel.needed([roles.right]), [], {ALONG_COLUMNS: 0, ALONG_DEPTH: _TRANSPOSE_CYCLES}
        )
        sums, sum_cycles = self._route(
            epilogue(kernel), [store.at for store in kernel.stores], {ALONG_COLUMNS: 0, ALONG_ROWS: _TRANSPOSE_CYCLES}
        )
        height, breadth = tile = self._tile(packed)
        if packed:
            # A lone vector waits for its own last sum.
            step_cycles = height * max(ceil_divide(columns, self.lanes), 1.4) / 2
        else:
            right, right_cycles = right._replace(along=IN_PLACE), 0
            loads = breadth * (2 if abs(self._right_stride()) == 1 else 4) + height
            step_cycles = max(height * breadth, loads) / 2 * ceil_divide(columns, breadth * self.lanes)
        return Estimate(
            Dataflow(roles, left, right, sums),
            tile,
            self.batch * (ceil_divide(rows, height) * step_cycles * (depth + (4 if packed else 16)) + _PRODUCT_CYCLES),
            self.batch * left_cycles * ceil_divide(columns, _COLUMNS_PER_BLOCK),
            self.batch * depth * columns * (right_cycles + _FETCH_CYCLES / self.lanes * packed),
            self.batch * rows * columns * sum_cycles,
        )

    def _tile(self, packed: bool) -> tuple[int, int]:
        """The sums, a row of the right operand and one left number fill the registers."""
        isa = self.cpu.isa
        if not packed and self.rows == 1:
            return 1, 6
        if not packed and -self.rows % 4 < -self.rows % 6 and self.columns > 2 * self.lanes:
            return 4, 4 if isa.vector_registers >= 32 else 2 + isa.has_fma
        return (6, 4) if isa.vector_registers >= 32 else (6, 2) if isa.has_fma else (4, 2)

    def _may_leave_left(self) -> bool:
        """Whether it is a plain load whose cache lines each serve several steps, or all stay in the cache."""
        kernel, ref = self.kernel, self.roles.left
        if not is_plain_load(kernel, ref):
            return False
        step = min(abs(kernel.stride(kernel.body[ref].args[0], axis)) for axis in kernel.reduced)
        is_near = step * kernel.body[ref].dtype.itemsize <= LINE_BYTES
        return is_near or reach(kernel, ref, kernel.reduced) <= self.cpu.l1_bytes

    def _right_stride(self) -> int:
        load = self.kernel.body[source_of(self.kernel, self.roles.right)]
        return self.kernel.stride(load.args[0], self.roles.columns[-1])

    def may_leave_right(self) -> bool:
        """Whether it has whole vectors in memory, which so few rows use that packing may not pay."""
        if self.rows > _FEW_ROWS or self.columns < self.lanes:
            return False
        load = source_of(self.kernel, self.roles.right)
        return is_plain_load(self.kernel, load) and abs(self._right_stride()) in (1, 2)

    def _route(self, refs: Sequence[int], stores: Sequence[int], surcharges: dict[int, int]) -> tuple[Route, float]:
        """The cheapest of the directions in `surcharges`, and its cycles per element."""
        kernel, roles = self.kernel, self.roles
        spans = {
            ALONG_ROWS: span_for(kernel, refs, roles.rows),
            ALONG_DEPTH: span_for(kernel, refs, kernel.reduced),
            ALONG_COLUMNS: span_for(kernel, refs, roles.columns),
        }
        cycles = {
            along: _cycles(kernel, [*stores, *_indices(kernel, refs)], spans[along], self.lanes, surcharge)
            for along, surcharge in surcharges.items()
            if spans[along].axes and not (along == ALONG_COLUMNS and spans[along].outer)
        }
        along = min(cycles, key=cycles.__getitem__)
        return Route(along, spans[ALONG_ROWS].merged, spans[ALONG_COLUMNS].merged, spans[ALONG_DEPTH].merged), cycles[
            along
        ]
