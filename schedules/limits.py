"""Finds the loops of a kernel that may stop early, at a length that it reads from memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..ir.kernel import Kernel


class Limit(NamedTuple):
    tests: tuple[int, ...]  # each is `less(axis, length)`; beyond the shortest, nothing that the kernel does matters
    inside: tuple[int, ...]  # the `within`s of slices along this axis, which start at a checked index


def limits_of(kernel: Kernel) -> dict[int, Limit]:
    """By axis. It goes by no number, so it reads a generic kernel too."""
    body, found = kernel.body, {}
    for axis, loop in enumerate(kernel.loops) if kernel.find("less") else ():
        results = [ref for store in kernel.stores if axis in kernel.axes_of[store.at] for ref in store.values]
        results += [body[ref].args[0] for ref in kernel.find("reduce")] if loop.reduced else []
        tests = [set(_tests(kernel, _condition(kernel, ref), axis)) for ref in results]
        if tests and (shared := set.intersection(*tests)) and not kernel.find("dot", "mix", "scan", "sort"):
            inside = (ref for ref in kernel.find("within") if _is_slice(kernel, body[ref].args[0], axis))
            found[axis] = Limit(tuple(sorted(shared)), tuple(inside))
    return found


def _condition(kernel: Kernel, ref: int) -> int | None:
    """Where a stored or reduced value matters."""
    instr = kernel.body[ref]
    if instr.op == "cast":  # as a reduction widens its operand
        return _condition(kernel, instr.args[0])
    if instr.op == "scatter" and len(instr.args) > 2:
        return instr.args[2]
    return instr.args[0] if instr.op == "select" and instr.attr == "limit" else None


def _tests(kernel: Kernel, ref: int | None, axis: int) -> Iterator[int]:
    if ref is None:
        return
    op, _, args, _ = kernel.body[ref]
    if op == "and":
        yield from (test for arg in args for test in _tests(kernel, arg, axis))
    elif op == "less" and not kernel.axes_of[args[1]] and kernel.axes_of[args[0]] == {axis}:
        counter = kernel.body[args[0]]
        if counter.op == "index" and counter.attr == ((1,), 0) and kernel.body[counter.args[0]].op == "axis":
            yield ref


def _is_slice(kernel: Kernel, index: int, axis: int) -> bool:
    _, _, terms, (_, offset) = kernel.body[index]
    ops = sorted(kernel.body[term].op for term in terms)
    return ops == ["axis", "checked"] and not offset and kernel.axes_of[index] == {axis}
