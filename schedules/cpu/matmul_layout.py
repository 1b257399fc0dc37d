"""Decides how a contraction's operands reach the register tile, and how its sums reach the epilogue.

The tile holds vectors along the columns. So the right operand is always packed, while the left one is read a number
at a time, if possible from where it lies. Either operand may play either part, and a rough count of cycles decides.
That is why a large weight is not packed for a few rows of input, and why a convolution copies no windows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...ir.kernel import Kernel
from ...ir.machine import Cpu
from ..analysis import count
from ..base import Params, ceil_divide, round_up
from ..contraction import Roles, Span, dot_of, epilogue, roles_of, span_for
from .common import LINE_BYTES, SHORT_STRIDE

IN_PLACE, ALONG_DEPTH, ALONG_ROWS, ALONG_COLUMNS = range(4)
_TRANSPOSE_CYCLES = 3  # per vector
_RUN_CYCLES = 6
_PRODUCT_CYCLES = 200
_COLUMNS_PER_BLOCK = 256


class Route(NamedTuple):
    """The way of one operand, or of the sums."""

    along: int  # where its vectors run
    rows_merged: int
    depth_merged: int


class Layout(NamedTuple):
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
    def decoded(cls, variant: Params) -> Layout:
        masks = (variant[name] for name in ("batch", "rows", "columns"))
        groups = (tuple(axis for axis in range(mask.bit_length()) if mask >> axis & 1) for mask in masks)
        routes = (Route(*(variant[f"{name}_{field}"] for field in Route._fields)) for name in cls._fields[1:])
        return cls(Roles(variant["left"], variant["right"], *groups), *routes)


class Estimate(NamedTuple):
    """Cycles for all the products, if each operand is packed once."""

    layout: Layout
    multiply: float
    left: float
    right: float
    sums: float

    @property
    def total(self) -> float:
        return self.multiply + self.left + self.right + self.sums


def tile_lanes(kernel: Kernel, cpu: Cpu) -> int:
    return cpu.isa.vector_bytes // max(4, kernel.body[dot_of(kernel)].dtype.itemsize)


def default_tile(cpu: Cpu) -> tuple[int, int]:
    """Rows, and vectors per row: the sums, one row of the right operand and one left number fill the registers."""
    if cpu.isa.vector_registers >= 32:
        return 6, 4
    return (6, 2) if cpu.isa.has_fma else (4, 2)


def estimates(kernel: Kernel, cpu: Cpu) -> dict[int, Estimate]:
    """For each order of the operands that works (1 is swapped), its best layout."""
    found = {swapped: roles_of(kernel, bool(swapped)) for swapped in (0, 1)}
    return {swapped: _Estimator(kernel, cpu, roles).run() for swapped, roles in found.items() if roles}


class _Estimator:
    def __init__(self, kernel: Kernel, cpu: Cpu, roles: Roles) -> None:
        self.kernel, self.cpu, self.roles, self.lanes = kernel, cpu, roles, tile_lanes(kernel, cpu)

    def run(self) -> Estimate:
        kernel, roles = self.kernel, self.roles
        batch, rows, columns, depth = roles.sizes(kernel)
        stores = [store.at for store in kernel.stores]
        left, left_cycles = self._route(kernel.needed([roles.left]), [], {ALONG_DEPTH: 0, ALONG_ROWS: 0})
        if self._is_usable_in_place():
            left, left_cycles = left._replace(along=IN_PLACE), 0
        right, right_cycles = self._route(
            kernel.needed([roles.right]), [], {ALONG_COLUMNS: 0, ALONG_DEPTH: _TRANSPOSE_CYCLES}
        )
        sums, sum_cycles = self._route(epilogue(kernel), stores, {ALONG_COLUMNS: 0, ALONG_ROWS: _TRANSPOSE_CYCLES})
        vectors = max(ceil_divide(columns, self.lanes), 1.4)  # a lone vector waits for its own last sum
        multiply = round_up(rows, default_tile(self.cpu)[0]) * vectors * (depth + 4) / 2 + _PRODUCT_CYCLES
        return Estimate(
            Layout(roles, left, right, sums),
            batch * multiply,
            batch * rows * depth * left_cycles * ceil_divide(columns, _COLUMNS_PER_BLOCK),
            batch * depth * columns * right_cycles,
            batch * rows * columns * sum_cycles,
        )

    def _is_usable_in_place(self) -> bool:
        """Whether the left operand is a plain load, whose cache lines each serve several steps of the depth."""
        kernel, load = self.kernel, self.kernel.body[self.roles.left]
        if load.op != "load" or len(load.args) > 1:
            return False
        if any(kernel.body[term].op != "axis" for term in kernel.body[load.args[0]].args):
            return False
        steps = {axis: abs(kernel.stride(load.args[0], axis)) * load.dtype.itemsize for axis in kernel.reduced}
        reach = sum(step * kernel.loops[axis].extent for axis, step in steps.items())
        return min(steps.values()) <= LINE_BYTES or reach <= self.cpu.l1_bytes

    def _route(self, refs: Sequence[int], stores: Sequence[int], surcharges: dict[int, int]) -> tuple[Route, float]:
        """The cheapest of the directions in `surcharges`, and its cycles per element."""
        kernel, roles = self.kernel, self.roles
        spans = {
            ALONG_ROWS: span_for(kernel, refs, roles.rows),
            ALONG_DEPTH: span_for(kernel, refs, kernel.reduced),
            ALONG_COLUMNS: Span(roles.columns, len(roles.columns)),
        }
        indices = [*stores, *(kernel.body[ref].args[0] for ref in refs if kernel.body[ref].op == "load")]
        cycles = {
            along: self._cycles(indices, spans[along], surcharge)
            for along, surcharge in surcharges.items()
            if spans[along].axes
        }
        along = min(cycles, key=cycles.__getitem__)
        return Route(along, spans[ALONG_ROWS].merged, spans[ALONG_DEPTH].merged), cycles[along]

    def _cycles(self, indices: Iterable[int], span: Span, surcharge: int) -> float:
        per_vector = 1 + surcharge
        for index in indices:
            stride = self.kernel.stride(index, span.axes[-1])
            scattered = stride is None or abs(stride) > SHORT_STRIDE
            per_vector += 3 * self.lanes if scattered else abs(stride) ** 2
        run = count(self.kernel, span.run)
        return (ceil_divide(run, self.lanes) * per_vector + _RUN_CYCLES) / run
