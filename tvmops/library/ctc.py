"""Connectionist temporal classification: the likelihood of a label sequence over all its alignments with the steps."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_float, require_rank, require_shape
from .gathering import gather_elements, padded, require_integer
from .operands import working_dtype
from .shape import ravel

_NEVER = -1e30  # stands for the logarithm of 0, whose gradients would be NaN


def _log_total(*terms: Node) -> Node:
    top = prims.stop_gradient(prims.maximum(terms[0], prims.maximum(terms[1], terms[-1])))
    shares = [prims.exp_nonpositive(term - top) for term in terms]
    return top + prims.log(sum(shares[1:], shares[0]))


def from_before(x: Node, distance: int, outside: float) -> Node:
    """For each element, the one that lies `distance` before it in its row."""
    return prims.slice_axis(prims.pad(x, [(0, 0, 0), (distance, 0, 0)], outside), 1, range(x.shape[1]))


def _lengths(name: str, lengths: Node, batch: int, most: int) -> Node:
    require_integer(name, lengths)
    require_shape(name, lengths, (batch,))
    wide = prims.cast(lengths, dtypes.int64)
    message = f"`{name}` is out of range. Pass lengths from 0 up to that of the axis."
    return padded(prims.verified(wide, (wide >= 0) & (wide <= most), message), 1)


def ctc(
    log_probs: Node, targets: Node, input_lengths: Node, target_lengths: Node, blank: int, merges: bool = True
) -> tuple[Node, Node]:
    """Minus the log-likelihood of each of `targets` (batch, labels) under `log_probs` (steps, batch, classes).

    Also gives that of each prefix of the labels and the blanks between them at each step. A label that is repeated
    from one step to the next counts once if it `merges`.
    """
    require_float(log_probs)
    require_rank("log_probs", log_probs, 3)
    require_integer("targets", targets)
    require_rank("targets", targets, 2)
    (steps, batch, classes), longest = log_probs.shape, targets.shape[1]
    require_shape("targets", targets, (batch, longest))
    if not 0 <= blank < classes or not steps:
        raise ValueError(f"`blank` is {blank} for shape {log_probs.shape}. Pass one of the classes, and some steps.")
    frames = _lengths("input_lengths", input_lengths, batch, steps)
    counts = _lengths("target_lengths", target_lengths, batch, longest)
    labels = prims.select(prims.iota(targets.shape, 1) < counts, prims.cast(targets, dtypes.int64), blank)
    shape, dtype = (batch, 2 * longest + 1), working_dtype(log_probs.dtype)
    states = prims.pad(labels, [(0, 0, 0), (1, 1, 1)], blank) if longest else prims.constant(blank, labels.dtype, shape)
    place = prims.iota(shape, 1)
    is_label = prims.equal(place & 1, 1)
    may_skip = is_label & ~prims.equal(states, from_before(states, 2, -1)) if merges else is_label
    chosen = prims.gather(log_probs, [0, 1, prims.cast(states, dtypes.uint64)], (steps, *shape))
    emitted = prims.maximum(prims.cast(chosen, dtype), _NEVER)

    def step(time: Node, rows: Node, before: Node) -> Sequence[Node]:
        stayed = before if merges else prims.select(is_label, _NEVER, before)
        skipped = prims.select(may_skip, from_before(before, 2, _NEVER), _NEVER)
        reached = _log_total(stayed, from_before(before, 1, _NEVER), skipped) + prims.row_of(emitted, time)
        shown = prims.select((time < frames) & (place <= counts * 2) & (reached > _NEVER / 2), reached, -math.inf)
        return prims.with_row(rows, time, prims.stop_gradient(shown)), prims.select(time < frames, reached, before)

    start = prims.select(place < 1, prims.constant(0, dtype), _NEVER)
    rows, last = prims.loop(steps, [prims.constant(0, dtype, emitted.shape), start], step)
    total = ravel(_log_total(*(gather_elements(x, 1, counts * 2) for x in (last, from_before(last, 1, _NEVER)))))
    loss = prims.select(total < _NEVER / 2, math.inf, -total)
    return prims.cast(loss, log_probs.dtype), prims.cast(prims.transpose(rows, (1, 0, 2)), log_probs.dtype)
