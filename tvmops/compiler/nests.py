"""Finds the loops whose kernels are so small that they are better compiled into one function."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from ..ir import abi
from ..ir.kernel import Arg, Kernel
from ..runtime import cache
from ..schedules.analysis import points
from ..schedules.cpu.limited import Limited
from ..schedules.cpu.nest_form import Block, Buffer, Member, NestForm
from ..schedules.cpu.plain_loops import fits_plain_loops, in_plain_order, plain_lanes
from .backend import Backend
from .lower import Check
from .program import Border, HostCall, Program, Region, Unit

_SMALL_KERNEL = 4096  # points; a larger one gains more from its own schedule than it loses by a launch
_MOST_INSTRUCTIONS = 6000
_MOST_HELD = 4  # elements
_SMALL_NUMBER = 8  # up to here sizes and integers are compiled in


class Nest:
    """The kernels `units` and the `interludes` of a program, as one launch."""

    def __init__(self, program: Program, backend: Backend, interludes: range) -> None:
        self._program, self.backend, self.interludes = program, backend, interludes
        self._borders = [x for x in program.interludes[interludes.start : interludes.stop] if isinstance(x, Border)]
        self.region: Region = self._borders[0].region
        self.units = range(self._borders[0].before, self._borders[-1].before)
        members = program.units[self.units.start : self.units.stop]
        self._numbers = {node: 0 for unit in members for node in unit.lowered.buffers}
        self._numbers |= {border.region.flag: 0 for border in self._borders}
        self._numbers = {node: number for number, node in enumerate(self._numbers)}
        self._written = {unit.lowered.buffers[x.buffer] for unit in members for x in unit.lowered.kernel.stores}
        self.passed = [node for node in self._numbers if node.size > _MOST_HELD or node in self.region.buffers]
        self.words: list[int] = []
        self.checks: list[Check] = []
        self._sizes: dict[int, int] = {}

    @cached_property
    def form(self) -> NestForm:
        """Making it also fills `words` and `checks`."""
        buffers = (
            Buffer(node.dtype, int(node.size * (node.size <= _MOST_HELD)), node in self.passed, node in self._written)
            for node in self._numbers
        )
        borders = iter(self._borders)
        block, _ = self._block(next(borders), borders)
        return NestForm(tuple(buffers), block, len(self.words))

    @cached_property
    def key(self) -> str:
        return cache.key_of(self.backend.identity, "nest", self.form)

    def _block(self, opening: Border, borders: Iterator[Border]) -> tuple[Block, int]:
        """And the number of the kernel after it."""
        items, number = list[Member | Block](), opening.before
        for border in borders:
            items += map(self._member, self._program.units[number : border.before])
            if not border.opens:
                break
            inner, number = self._block(border, borders)
            items.append(inner)
        self.words.append(sum(points(x.lowered.kernel) for x in self._program.units[opening.before : border.before]))
        flag = self._numbers[opening.region.flag]
        return Block(flag, opening.region.is_loop, tuple(items), len(self.words) - 1), border.before

    def _member(self, unit: Unit) -> Member:
        kernel = in_plain_order(unit.lowered.kernel)
        generic, values = Limited().generic(kernel)
        scalars = {x.attr.slot: x.dtype for x in generic.body if x.op == "scalar" and isinstance(x.attr, Arg)}
        words = []
        for slot, value in enumerate(values):
            if type(value) is int and abs(value) <= _SMALL_NUMBER and not (slot in scalars and scalars[slot].is_float):
                words.append((True, value))
                continue
            # Equal sizes are one argument, so that LLVM sees which checks and addresses the kernels share.
            place = len(self.words) if slot in scalars else self._sizes.setdefault(value, len(self.words))
            self.words[place : place + 1] = [value]
            words.append((False, place))
        first_check = len(self.checks)
        self.checks += unit.lowered.checks
        buffers = tuple([self._numbers[node] for node in unit.lowered.buffers])
        lanes = int(plain_lanes(kernel, self.backend.device.machine))
        return Member(generic.with_fixed_sizes(), buffers, tuple(words), lanes, first_check)


def nests_of(program: Program, backend: Backend) -> list[Nest]:
    """The outermost loops that will do."""
    nests, openings = list[Nest](), []
    for number, border in enumerate(program.interludes) if backend.fuses_loops and program.fuses else ():
        if isinstance(border, Border) and border.opens:
            openings.append(number)
        elif isinstance(border, Border):
            within = program.interludes[(first := openings.pop()) : number + 1]
            if not border.region.is_loop or any(isinstance(each, HostCall) for each in within):
                continue
            if _are_small(program.units[within[0].before : border.before]):
                nest = Nest(program, backend, range(first, number + 1))
                if len(nest.passed) <= abi.MAX_POINTERS:
                    nests = [*(each for each in nests if each.interludes.start < first), nest]
    return nests


def _are_small(units: Sequence[Unit]) -> bool:
    def is_small(unit: Unit) -> bool:
        kernel: Kernel = unit.lowered.kernel
        is_limited = isinstance(unit.scheduled.schedule, Limited) and unit.scheduled.params["threads"] == 1
        return fits_plain_loops(kernel) and (is_limited or points(kernel) <= _SMALL_KERNEL)

    return sum(len(unit.lowered.kernel.body) for unit in units) <= _MOST_INSTRUCTIONS and all(map(is_small, units))


def builders_of(program: Program, nests: Sequence[Nest]) -> dict[str, Callable[[], bytes]]:
    """By key, what compiles each binary that a program needs."""
    within = {number for nest in nests for number in nest.units}
    alone = {unit.scheduled.key: unit.scheduled for number, unit in enumerate(program.units) if number not in within}
    builders = {key: partial(scheduled.backend.build, scheduled) for key, scheduled in alone.items()}
    return {**builders, **{nest.key: partial(nest.backend.build_nest, nest.form) for nest in nests}}
