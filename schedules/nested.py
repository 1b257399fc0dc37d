"""Reads a nested kernel: the parts that its axes play, the sweeps along its keys, and which keys it may skip.

But for `roles_of`, all this goes by structure alone, so a generic kernel gives the same answers.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..ir.kernel import Kernel

_EXPONENTIALS = ("exp", "exp_nonpositive")


class Roles(NamedTuple):
    """Axes. The other kept ones are the batch."""

    rows: int
    columns: int
    features: int  # the columns of the values; usually the same axis
    keys: int

    def batch(self, kernel: Kernel) -> list[int]:
        return [axis for axis in kernel.kept if axis not in self]


class Product(NamedTuple):
    """An `inner` instruction."""

    ref: int
    of_rows: int
    of_keys: int
    depth: int  # an axis


class Softmax(NamedTuple):
    """The instructions of `power * share`, where the power is `exp(score - largest)` and the share `1 / total`."""

    score: int
    largest: int
    total: int
    power: int
    share: int


class Sweep(NamedTuple):
    """One pass along the keys. It `holds` values for the next one; the last one holds the weights."""

    reductions: list[int]
    holds: list[int]


def mix_of(kernel: Kernel) -> int:
    (mix,) = kernel.find("mix")
    return mix


def weights_of(kernel: Kernel) -> int:
    return kernel.body[mix_of(kernel)].args[0]


def roles_of(kernel: Kernel) -> Roles:
    """Where a view has cut the rows or the columns into several loops, the longest plays the part."""
    places = kernel.body[mix_of(kernel)].args[2:]
    return Roles(*(max(sorted(kernel.axes_of[ref]), key=lambda axis: kernel.loops[axis].extent) for ref in places))


def products_of(kernel: Kernel, roles: Roles) -> list[Product]:
    found = []
    for ref in kernel.find("inner"):
        left, right, depth = kernel.body[ref].args
        if roles.keys in kernel.axes_of[left] or roles.rows in kernel.axes_of[right]:
            left, right = right, left
        found.append(Product(ref, left, right, *kernel.axes_of[depth]))
    return found


def crosswise_values(kernel: Kernel, roles: Roles) -> list[int]:
    """The masks and biases that come from matrices whose elements do not lie side by side along the rows."""
    body, matrix = kernel.body, {roles.rows, roles.keys}
    loads = (ref for ref in kernel.find("load") if kernel.axes_of[ref] >= matrix)
    crosswise = {ref for ref in loads if kernel.stride(body[ref].args[0], roles.rows) not in (1, -1)}
    operands = {arg for instr, level in zip(body, kernel.level_of) if level for arg in instr.args}
    return [
        ref for ref in sorted(operands) if not kernel.level_of[ref] and crosswise.intersection(kernel.needed([ref]))
    ]


def _from_products(kernel: Kernel) -> set[int]:
    """The inner products, and the pointwise work on them."""
    found = set(kernel.find("inner"))
    for ref, instr in enumerate(kernel.body):
        if instr.op not in ("reduce", "mix") and found.intersection(instr.args):
            found.add(ref)
    return found


def sweeps_of(kernel: Kernel) -> list[Sweep]:
    """Before the first, the inner products are held. No sweep repeats the work on them that an earlier one did."""
    body, reductions, weights = kernel.body, kernel.find("reduce"), weights_of(kernel)
    holdable = {ref for ref in _from_products(kernel) if body[ref].dtype is body[mix_of(kernel)].dtype}
    sweeps, held = [], kernel.find("inner")
    for level in sorted({kernel.level_of[ref] for ref in reductions}):
        taken = [ref for ref in reductions if kernel.level_of[ref] == level]
        later = [weights, *(body[ref].args[0] for ref in reductions if kernel.level_of[ref] > level)]
        computed = kernel.needed((body[ref].args[0] for ref in taken), {*held, *reductions})
        at_hand = {*held, *holdable.intersection(computed)}
        read = {arg for ref in kernel.needed(later, {*at_hand, *reductions}) for arg in body[ref].args}
        held = sorted(at_hand & {*read, *later})
        sweeps.append(Sweep(taken, held))
    return [*sweeps, Sweep([], [weights])]


def softmax_of(kernel: Kernel) -> Softmax | None:
    """The parts of weights that are a softmax that subtracts its largest score. Zeros may stand for its NaNs."""
    body, weights = kernel.body, kernel.body[weights_of(kernel)]
    if weights.op == "select" and body[weights.args[1]].op == "zero":
        test, _, kept = weights.args
        if body[test].op == "not" and body[body[test].args[0]][::2] == ("equal", (kept, kept)):
            weights = body[kept]

    def unless_empty(ref: int) -> int:
        instr = body[ref]
        return instr.args[2] if instr.op == "select" and body[instr.args[1]].op == "zero" else ref

    if [body[ref].attr for ref in kernel.find("reduce")] != ["maximum", "add"]:
        return None
    largest, total = kernel.find("reduce")
    (score,), (power,) = body[largest].args, body[total].args
    if body[power].op not in _EXPONENTIALS or weights.op not in ("mul", "div") or weights.args[0] != power:
        return None
    shifted, share = body[body[power].args[0]], weights.args[1]
    division = weights if weights.op == "div" else body[unless_empty(share)]
    if shifted.op != "sub" or (shifted.args[0], unless_empty(shifted.args[1])) != (score, largest):
        return None
    return Softmax(score, largest, total, power, share) if division.op == "div" and division.args[1] == total else None


class Hiding(NamedTuple):
    """Tells a key that has no weight without its inner products, provided that those are of moderate size.

    With zeros for the products, `exponent` is minus infinity. If there is a `power`, a zero for it makes a zero weight.
    """

    exponent: int
    power: int | None


def hiding_of(kernel: Kernel, roles: Roles) -> Hiding | None:
    """None if the weights have no mask, or no form that lets one be read off."""
    body, varying = kernel.body, _from_products(kernel)
    if softmax := softmax_of(kernel):
        hiding = Hiding(softmax.score, None)
    else:
        powers = [ref for ref in kernel.find(*_EXPONENTIALS) if ref in varying]
        if len(powers) != 1 or kernel.find("reduce") or not _has_factor(kernel, weights_of(kernel), powers[0], varying):
            return None
        hiding = Hiding(body[powers[0]].args[0], powers[0])
    steps = [body[ref] for ref in kernel.needed([hiding.exponent], kernel.find("inner")) if ref in varying]
    has_mask = any(roles.keys in kernel.axes_of[arg] for step in steps for arg in step.args if arg not in varying)
    return hiding if has_mask and _is_affine(kernel, [hiding.exponent], varying) else None


def _is_affine(kernel: Kernel, roots: Iterable[int], varying: set[int]) -> bool:
    """In the inner products. Halves do not count, since they overflow at moderate sizes."""
    for ref in varying.intersection(kernel.needed(roots, kernel.find("inner"))):
        op, dtype, args, _ = kernel.body[ref]
        fixed: Sequence[bool] = [arg not in varying for arg in args]
        keeps = {"add": True, "sub": True, "mul": any(fixed), "div": fixed[-1], "select": fixed[0]}
        if dtype.is_half or not keeps.get(op):
            return False
    return True


def _has_factor(kernel: Kernel, ref: int, factor: int, varying: set[int]) -> bool:
    """Whether `ref` is `factor` times affine values, or under a mask is zero."""
    op, _, args, _ = kernel.body[ref]
    if op == "mul":
        pairs = args, args[::-1]
        return any(_has_factor(kernel, a, factor, varying) and _is_affine(kernel, [b], varying) for a, b in pairs)
    if op == "select" and args[0] not in varying:
        return all(kernel.body[arg].op == "zero" or _has_factor(kernel, arg, factor, varying) for arg in args[1:])
    return ref == factor
