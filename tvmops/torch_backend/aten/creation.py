"""Tensors made from sizes and numbers, and random ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import whole
from ...library import creation, random
from .table import Call, Rule, as_node, rule

Sizes = Sequence[int] | Node  # or a tensor that has them


def _shape(sizes: Sizes) -> tuple[int, ...]:
    return sizes.shape if isinstance(sizes, Node) else tuple(sizes)


@rule("full full_like fill")
def _full(call: Call, sizes: Sizes, value: Any, *_: object) -> Node:
    return prims.broadcast(as_node(value, call.dtype), _shape(sizes))


def _filled_with(value: int) -> Rule:
    return lambda call, sizes, *_: _full(call, sizes, value)


rule("zeros zeros_like _efficientzerotensor empty empty_like empty_strided empty_permuted")(_filled_with(0))
rule("ones ones_like")(_filled_with(1))
rule("new_zeros new_empty new_empty_strided")(lambda call, _, sizes, *options: _full(call, sizes, 0))
rule("scalar_tensor")(lambda call, value, *_: _full(call, (), value))
rule("arange.default")(lambda call, end, *_: creation.arange(0, end, 1, call.dtype))
rule("arange.start")(lambda call, start, end, *_: creation.arange(start, end, 1, call.dtype))
rule("arange.start_step")(lambda call, start, end, step, *_: _arange(call, start, end, step))


def _arange(call: Call, *numbers: Any) -> Node:
    start, end, step = map(whole, numbers) if call.dtype is dtypes.int64 else numbers
    return creation.arange(start, end, step, call.dtype)


@rule("prims.iota")
def _iota(call: Call, length: int, start: int, step: int, *_: object) -> Node:
    return prims.iota((length,), 0) * step + start


def _state(call: Call) -> Node:
    if call.node.kwargs.get("generator") is not None:
        raise NotImplementedError("it has a generator of its own")
    return call.new_state()


@rule("rand rand_like")
def _rand(call: Call, sizes: Sizes, *_: object) -> Node:
    return random.standard_uniform(_state(call), _shape(sizes), call.dtype)


@rule("randn randn_like")
def _randn(call: Call, sizes: Sizes, *_: object) -> Node:
    return random.standard_normal(_state(call), _shape(sizes), call.dtype)


@rule("uniform")
def _uniform(call: Call, like: Node, low: float, high: float, _: object) -> Node:
    return random.uniform(_state(call), like.shape, low, high, call.dtype)


@rule("normal_functional")
def _normal_like(call: Call, like: Node, mean: float, deviation: float, _: object) -> Node:
    return random.normal(_state(call), like.shape, mean, deviation, call.dtype)


@rule("normal")
def _normal(call: Call, mean: Any, deviation: Any, sizes: Sequence[int] | None, *_: object) -> Node:
    return random.normal(_state(call), sizes or (), mean, deviation, call.dtype)


def _integers(call: Call, sizes: Sizes, low: int, high: int) -> Node:
    return random.integers(_state(call), _shape(sizes), low, high, dtypes.int64)


rule("randint.default")(lambda call, high, sizes, *_: _integers(call, sizes, 0, high))
rule("randint.low")(lambda call, low, high, sizes, *_: _integers(call, sizes, low, high))
rule("randint_like.default")(lambda call, like, high, *_: _integers(call, like, 0, high))
rule("randint_like.low_dtype")(lambda call, like, low, high, *_: _integers(call, like, low, high))
rule("bernoulli.default")(lambda call, chances, _: random.bernoulli(_state(call), chances, chances))
rule("bernoulli.p bernoulli.Tensor")(lambda call, like, chance, _: random.bernoulli(_state(call), like, chance))


@rule("native_dropout")
def _dropout(call: Call, x: Node, p: float, is_training: bool | None) -> tuple[Node, Node]:
    if is_training is False:
        return x, prims.constant(True, dtypes.bool_, x.shape)
    return random.dropout(_state(call), x, 1 - p)
