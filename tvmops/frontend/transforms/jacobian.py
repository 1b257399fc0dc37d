"""Jacobians, and their products with vectors."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ... import prims
from ..._errors import explained
from ...autodiff.batching import Batching
from ...autodiff.reverse import cotangents, tangents
from ...ir.graph import Graph, Node
from ...ir.walk import closed_over
from ..calls.one_graph import OneGraph
from ..tensors import tree
from ..tensors.tensor import Tensor
from ..tracing.tape import Tape
from .gradient import Positions, Weights, checked_flags, checked_positions, checked_weights, checking, split_aux
from .transformed import Transformed


def _bare(items: Iterable[Any]) -> Any:
    """A tuple, or its only item."""
    found = tuple(items)
    return found[0] if len(found) == 1 else found


def _call(tape: Tape, fn: Callable[..., Any], args: Sequence[Any], has_aux: bool) -> tuple[Any, tuple[Any, ...]]:
    """The differentiated result, and what to append to the transformation's own results."""
    value, aux = split_aux(fn(*args), tape.name) if has_aux else (fn(*args), None)
    if tree.leaves(value, (np.ndarray, np.generic)) and not tree.leaves(value, Tensor):
        message = "the function got Tensors and returned an ndarray, which has no derivative. Write it with `ops`"
        raise explained(TypeError(f"{message}, or give NumPy code to `grad`, `jacfwd` or `jacrev`."), tape.name)
    return value, () if aux is None else (tape.detached(_bare(aux)),)


def vjp(fn: Callable[..., Any], *inputs: Any, weights: Weights = None, has_aux: bool = False) -> tuple[Any, ...]:
    """`fn(*inputs)`, a function from that result's gradient to those of the inputs and `weights`, and any aux."""
    with checking("vjp", fn):
        checked_flags(has_aux=has_aux)
        weights = checked_weights(weights)

    def forward(*args: Any) -> Any:
        with Tape("vjp") as tape:
            args, watched = tape.watch_arguments(args, range(len(args)))
            sources = tuple(watched.values()) if weights is None else (tuple(watched.values()), tape.watch(weights))
            value, aux = _call(tape, fn, args, has_aux)
            with tape.own_op():
                seeds = [prims.placeholder(result.shape, result.dtype) for result in tape.nodes(value)]
                backward = closed_over(seeds, cotangents(tape.nodes(value), seeds, tree.leaves(sources, Node)))
        # What the backward pass reads is kept as tensors, so that the forward pass runs only once.
        read = backward.inputs[len(seeds) :]
        kept = tape.tensors(read, read)
        return value, kept, functools.partial(_pull_back, backward, sources), aux

    value, kept, pull_back, aux = OneGraph(forward, "vjp")(*inputs)
    return value, functools.partial(OneGraph(pull_back, "vjp"), kept), *aux


def _pull_back(backward: Graph, sources: Any, kept: Sequence[Tensor], *sens: Any) -> Any:
    tape = Tape("vjp")
    with tape.own_op():
        seeds = tape.matched(sens, backward.inputs[: len(backward.inputs) - len(kept)], "sens")
        return tape.tensors(sources, backward.applied([*seeds, *tape.nodes(kept)]))


def jvp(fn: Callable[..., Any], inputs: Any, v: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fn(*inputs)`, its derivative along `v`, which is like `inputs`, and any aux."""
    with checking("jvp", fn):
        checked_flags(has_aux=has_aux)

    def forward(args: Sequence[Any], v: Any) -> Any:
        with Tape("jvp") as tape:
            args, watched = tape.watch_arguments(args, range(len(args)))
            value, aux = _call(tape, fn, args, has_aux)
            sources = tree.leaves(watched, Node)
            with tape.own_op():
                found = tangents(tape.nodes(value), sources, tape.matched(v, sources, "v"))
            return value, tape.tensors(value, found), *aux

    return OneGraph(forward, "jvp")(inputs if isinstance(inputs, tuple | list) else (inputs,), v)


def _along_each_element(like: Node, derivatives: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """The `derivatives` for each unit tensor of the shape of `like`, stacked along a first axis."""
    unit, square = prims.placeholder(like.shape, like.dtype), (like.size, like.size)
    units = prims.cast(prims.equal(prims.iota(square, 0), prims.iota(square, 1)), like.dtype)
    batch = Batching(like.size, {unit: prims.reshape(units, (like.size, *like.shape))})
    return list(map(batch.stacked, derivatives(unit)))


def _by_rows(results: Sequence[Node], sources: Sequence[Node]) -> list[list[Node]]:
    return [_along_each_element(y, functools.partial(_pulled, y, sources)) for y in results]


def _pulled(result: Node, sources: Sequence[Node], seed: Node) -> list[Node]:
    return cotangents([result], [seed], sources)


def _by_columns(results: Sequence[Node], sources: Sequence[Node]) -> list[list[Node]]:
    columns = [_along_each_element(x, functools.partial(_pushed, results, x)) for x in sources]
    return [[prims.transpose(block, (*range(1, block.ndim), 0)) for block in row] for row in zip(*columns)]


def _pushed(results: Sequence[Node], source: Node, direction: Node) -> list[Node]:
    return tangents(results, [source], [direction])


def _jacobian(name: str, positions: tuple[int, ...], has_aux: bool, fn: Callable[..., Any], /, *args: Any) -> Any:
    with Tape(name) as tape:
        args, watched = tape.watch_arguments(args, positions)
        value, aux = _call(tape, fn, args, has_aux)
        results, sources = tape.nodes(value), tree.leaves(watched, Node)
        with tape.own_op():
            rows = (_by_rows if name == "jacrev" else _by_columns)(results, sources)
            blocks = _bare(
                _bare(prims.reshape(block, (*result.shape, *source.shape)) for source, block in zip(sources, row))
                for result, row in zip(results, rows)
            )
        jacobian = tape.tensors(blocks, tree.leaves(blocks))
    return (jacobian, *aux) if has_aux else jacobian


def _jacobian_function(name: str, fn: Callable[..., Any], positions: Positions, has_aux: bool) -> OneGraph:
    with checking(name, fn):
        checked_flags(has_aux=has_aux)
        return Transformed(functools.partial(_jacobian, name, checked_positions(positions), has_aux), fn, name)


def jacrev(fn: Callable[..., Any], grad_position: Positions = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that gives the Jacobian by reverse mode, with the result's axes and then the argument's.

    Several results give a tuple, and so do several positions within each.
    """
    return _jacobian_function("jacrev", fn, grad_position, has_aux)


def jacfwd(fn: Callable[..., Any], grad_position: Positions = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `jacrev` but by forward mode, which is cheaper when the arguments are smaller than the results."""
    return _jacobian_function("jacfwd", fn, grad_position, has_aux)
