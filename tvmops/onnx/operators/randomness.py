"""Random tensors, from our own generator. With a `seed`, every session draws the same sequence of them."""

from __future__ import annotations

from collections.abc import Sequence

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node, TensorType
from ...library import activation, random, sorting
from ...library.checks import require_rank
from ..element_types import dtype_for
from .table import Context, number, op

_RANDOM = {"RandomUniform", "RandomNormal", "RandomUniformLike", "RandomNormalLike", "Bernoulli", "Multinomial"}


def may_draw(name: str, inputs: Sequence[str]) -> bool:
    return name in _RANDOM or (name == "Dropout" and any(inputs[2:]))


@op("RandomUniform RandomUniformLike")
def uniform(
    context: Context,
    like: Node | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int = 0,
    low: float = 0,
    high: float = 1,
    seed: float | None = None,
) -> Node:
    sizes, element = _type_of(like, shape, dtype)
    return random.uniform(context.random_state(seed), sizes, low, high, element)


@op("RandomNormal RandomNormalLike")
def normal(
    context: Context,
    like: Node | None = None,
    *,
    shape: Sequence[int] = (),
    dtype: int = 0,
    mean: float = 0,
    scale: float = 1,
    seed: float | None = None,
) -> Node:
    sizes, element = _type_of(like, shape, dtype)
    return random.normal(context.random_state(seed), sizes, mean, scale, element)


def _type_of(like: Node | None, shape: Sequence[int], code: int) -> TensorType:
    usual = TensorType(tuple(shape), dtypes.float32) if like is None else like.type
    return usual._replace(dtype=dtype_for(code)) if code else usual


@op("Bernoulli")
def bernoulli(context: Context, p: Node, *, dtype: int = 0, seed: float | None = None) -> Node:
    return prims.cast(random.bernoulli(context.random_state(seed), p, p), _type_of(p, (), dtype).dtype)


@op("Multinomial")
def multinomial(
    context: Context, logits: Node, *, dtype: int = 6, sample_size: int = 1, seed: float | None = None
) -> Node:
    require_rank("input", logits, 2)
    bounds = prims.scan(activation.softmax(prims.cast(logits, dtypes.float64), [1]), 1, "add")
    draws = random.standard_uniform(context.random_state(seed), (logits.shape[0], sample_size), bounds.dtype)
    classes = sorting.search_sorted(bounds, draws, right=True)
    return prims.cast(prims.minimum(classes, logits.shape[1] - 1), dtype_for(dtype))


@op("Dropout")
def dropout(
    context: Context,
    x: Node,
    ratio: Node | float | None = None,
    training: Node | None = None,
    *,
    seed: int | None = None,
) -> tuple[Node, Node]:
    if training is None or not number(training):
        return x, prims.constant(True, dtypes.bool_, x.shape)
    return random.dropout(context.random_state(seed), x, 0.5 if ratio is None else 1 - number(ratio))
