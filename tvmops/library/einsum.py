"""Sums of products over labelled axes. Each pair of operands becomes one batched matrix product."""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .diagonals import diagonal
from .operands import alike

Labels = Sequence[Hashable]
_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")


class Labelled(NamedTuple):
    """A tensor with a label for each axis."""

    node: Node
    labels: Labels

    @property
    def sizes(self) -> dict[Hashable, int]:
        return dict(zip(self.labels, self.node.shape))

    def grouped(self, *groups: Labels) -> Node:
        """One axis for each group of labels."""
        ordered = prims.transpose(self.node, [self.labels.index(label) for group in groups for label in group])
        return prims.reshape(ordered, [math.prod(self.sizes[label] for label in group) for group in groups])

    def summed_to(self, kept: Collection[Hashable]) -> Labelled:
        """Summed along the other labels."""
        labels = [label for label in self.labels if label in kept]
        total = prims.reduce_sum(self.node, [at for at, label in enumerate(self.labels) if label not in kept])
        return Labelled(prims.reshape(total, [self.sizes[label] for label in labels]), labels)

    def without_repeats(self) -> Labelled:
        """The diagonal of the axes that share a label."""
        for first, second in itertools.combinations(range(len(self.labels)), 2):
            if (label := self.labels[first]) == self.labels[second]:
                if self.node.shape[first] != self.node.shape[second]:
                    raise ValueError(f"{label!r} names axes of two sizes in shape {self.node.shape}. Make them equal.")
                others = [other for at, other in enumerate(self.labels) if at not in (first, second)]
                return Labelled(diagonal(self.node, 0, first, second), [*others, label]).without_repeats()
        return self


def _product(left: Labelled, right: Labelled, kept: Collection[Hashable]) -> Labelled:
    left, right = left.summed_to({*kept, *right.labels}), right.summed_to({*kept, *left.labels})
    batch = [label for label in left.labels if label in right.labels and label in kept]
    depth = [label for label in left.labels if label not in kept]
    rows = [label for label in left.labels if label not in right.labels]
    columns = [label for label in right.labels if label not in left.labels]
    result = prims.matmul(left.grouped(batch, rows, depth), right.grouped(batch, depth, columns))
    labels, sizes = [*batch, *rows, *columns], left.sizes | right.sizes
    return Labelled(prims.reshape(result, [sizes[label] for label in labels]), labels)


def _sizes(operands: Sequence[Labelled]) -> dict[Hashable, int]:
    sizes: dict[Hashable, int] = {}
    for label, size in (item for operand in operands for item in operand.sizes.items()):
        if sizes.get(label, 1) == 1:
            sizes[label] = size
        elif size not in (1, sizes[label]):
            shapes = " and ".join(str(operand.node.shape) for operand in operands)
            raise ValueError(f"sizes {sizes[label]} and {size} meet on one axis of shapes {shapes}. Make them equal.")
    return sizes


def contracted(operands: Sequence[Labelled], output: Labels) -> Node:
    """The product of the operands, summed along the labels that `output` lacks. An axis of size 1 broadcasts."""
    nodes = alike(*(operand.node for operand in operands))
    dtype = nodes[0].dtype
    pending = [Labelled(node, operand.labels).without_repeats() for node, operand in zip(nodes, operands)]
    sizes = _sizes(pending)
    pending = [
        each.summed_to([label for label in each.labels if each.sizes[label] == sizes[label]]) for each in pending
    ]
    uses = collections.Counter([*output, *(label for each in pending for label in each.labels)])
    if dtype.is_half and (len(pending) > 2 or 1 in uses.values()):  # several steps, which must not each round
        pending = [Labelled(prims.cast(each.node, dtypes.float32), each.labels) for each in pending]

    def still_needed(pair: tuple[int, int]) -> set[Hashable]:
        return {*output, *(label for at, each in enumerate(pending) if at not in pair for label in each.labels)}

    def cost(pair: tuple[int, int]) -> tuple[int, int]:
        """Greedy: the product that shrinks the data most comes first, and among those the cheapest."""
        labels = {label for at in pair for label in pending[at].labels}
        made = math.prod(sizes[label] for label in labels & still_needed(pair))
        return made - sum(pending[at].node.size for at in pair), math.prod(sizes[label] for label in labels)

    while len(pending) > 1:
        first, second = pair = min(itertools.combinations(range(len(pending)), 2), key=cost)
        pending[first] = _product(pending[first], pending[second], still_needed(pair))
        del pending[second]
    return prims.cast(pending[0].summed_to(output).grouped(*([label] for label in output)), dtype)


def _labels(term: str, rank: int | None, widest: int = 0) -> list[Hashable]:
    """The axes of an ellipsis are labelled from the back with negative numbers, so that they broadcast."""
    parts = _TERM.fullmatch(term)
    if parts is None:
        raise ValueError(f"cannot read the term {term!r}. Write letters, with at most one '...'.")
    before, ellipsis, after = parts.groups()
    hidden = (widest if ellipsis else 0) if rank is None else rank - len(before + after)
    if hidden < 0 or (hidden and not ellipsis):
        raise ValueError(f"the term {term!r} does not fit an operand with {rank} axes. Write one letter for each.")
    return [*before, *range(-hidden, 0), *after]


def einsum(inputs: Sequence[Node], equation: str) -> Node:
    """The sum of products that `equation` describes, such as "bij,bjk->bik". `...` stands for any further axes."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(inputs):
        raise ValueError(f"{equation!r} has {len(terms)} terms, and got {len(inputs)} operands. Pass one for each.")
    operands = [Labelled(x, _labels(term, x.ndim)) for x, term in zip(inputs, terms)]
    uses = collections.Counter(label for operand in operands for label in operand.labels)
    if not arrow:
        right = "..." + "".join(sorted(label for label, count in uses.items() if isinstance(label, str) and count == 1))
    output = _labels(right, None, widest=sum(isinstance(label, int) for label in uses))
    if len(set(output)) < len(output) or not all(label in uses for label in output):
        raise ValueError(f"the result of {equation!r} repeats a letter or has a new one. Use the operands', each once.")
    return contracted(operands, output)
