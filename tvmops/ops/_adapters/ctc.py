"""The CTC losses and their decoder."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import prims
from ...autodiff.reverse import cotangents
from ...ir import dtypes
from ...ir.graph import Node
from ...library.activation import log_softmax
from ...library.checks import require_rank, require_shape
from ...library.ctc import ctc, from_before
from ...library.extremes import largest
from ...library.gathering import padded
from ...library.indexing import stacked
from ...library.joining import stack, unstack
from ...library.losses import reduce_loss
from ...library.selection import masked_select, nonzero
from ...library.shape import ravel, without_axes

Lengths = Node | Sequence[int]


def _as_tensor(lengths: Lengths) -> Node:
    return lengths if isinstance(lengths, Node) else stacked(list(lengths), dtypes.int64)


def ctc_loss(
    log_probs: Node,
    targets: Node,
    input_lengths: Lengths,
    target_lengths: Lengths,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> tuple[Node, Node]:
    """Minus the log-likelihood of `targets` (N, S) under `log_probs` (T, N, C), and the table of its prefixes'.

    For the mean, each loss is first divided by the length of its target.
    """
    counts = _as_tensor(target_lengths)
    losses, table = ctc(log_probs, targets, _as_tensor(input_lengths), counts, blank)
    losses = prims.select(prims.equal(losses, math.inf), 0, losses) if zero_infinity else losses
    losses = losses / prims.cast(prims.maximum(counts, 1), losses.dtype) if reduction == "mean" else losses
    return reduce_loss(losses, reduction), table


def _is_new(labels: Node) -> Node:
    """Whether each differs from the one before it in its row."""
    return ~prims.equal(labels, from_before(labels, 1, -1))


def _ranks(is_kept: Node) -> tuple[Node, Node]:
    """The place of each among those of its row that are kept, and how many those are."""
    ones = prims.cast(is_kept, dtypes.int64)
    return prims.scan(ones, 1, "add") - 1, ravel(prims.reduce_sum(ones, [1]))


def ctc_loss_and_gradient(
    x: Node,
    labels_indices: Node,
    labels_values: Node,
    sequence_length: Node,
    preprocess_collapse_repeated: bool,
    ctc_merge_repeated: bool,
    ignore_longer_outputs_than_inputs: bool,
) -> tuple[Node, Node]:
    """The CTC loss of the scores `x` (T, N, C) for sparse labels, and its gradient. The last class is the blank."""
    require_rank("x", x, 3)
    require_shape("labels_indices", labels_indices, (labels_values.size, 2))
    blank = prims.constant(-1, dtypes.int64, (x.shape[1], max(min(x.shape[0] + 1, labels_values.size), 1)))
    rows, columns = unstack(prims.cast(labels_indices, dtypes.int64), 1)
    labels = prims.scatter(
        blank, [rows, columns], prims.cast(labels_values, blank.dtype), where=columns < blank.shape[1]
    )
    is_kept = (labels >= 0) & _is_new(labels) if preprocess_collapse_repeated else labels >= 0
    places, counts = _ranks(is_kept)
    targets, scores = prims.scatter(blank, [0, places], labels, where=is_kept), prims.alias(x)
    losses = ctc(log_softmax(scores, [2]), targets, sequence_length, counts, x.shape[2] - 1, ctc_merge_repeated)[0]
    losses = prims.select(prims.equal(losses, math.inf), 0, losses) if ignore_longer_outputs_than_inputs else losses
    gradient = prims.stop_gradient(cotangents([losses], [prims.constant(1, x.dtype, losses.shape)], [scores])[0])
    return prims.custom_gradient(losses, [x], lambda dy, _: [gradient * padded(dy, 1)]), gradient


def ctc_greedy_decoder(inputs: Node, sequence_length: Node, merge_repeated: bool = True) -> tuple[Node, ...]:
    """The best class of each step without blanks, as sparse indices, values and shape, and minus the summed scores."""
    require_rank("inputs", inputs, 3)
    require_shape("sequence_length", sequence_length, inputs.shape[1:2])
    scores, labels = (without_axes(each, [2]) for each in largest(prims.transpose(inputs, (1, 0, 2)), 2))
    is_used = prims.iota(labels.shape, 1) < padded(prims.cast(sequence_length, dtypes.int64), 1)
    is_kept = is_used & (labels < inputs.shape[2] - 1)
    is_kept = is_kept & _is_new(labels) if merge_repeated else is_kept
    places, counts = _ranks(is_kept)
    indices = stack([nonzero(is_kept)[0], masked_select(places, is_kept)], 1)
    shape = prims.pad(prims.reduce_max(counts, [0]), [(1, 0, 0)], inputs.shape[1])
    return indices, masked_select(labels, is_kept), shape, -prims.reduce_sum(prims.select(is_used, scores, 0), [1])
