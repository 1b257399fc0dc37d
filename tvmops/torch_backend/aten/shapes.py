"""Views, copies, joins and padding, and the sizes that a graph asks for."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...ir.sizes import sliced, span
from ...library import complex_numbers, diagonals, indexing, joining, padding, repeating, shape, slicing
from ...library.checks import axes_in, axis_in
from ..layouts import strided
from .table import Call, as_node, direct, rule, with_an_axis


def _along(x: Node, dim: int, item: int | slice) -> tuple[Any, ...]:
    return (*[slice(None)] * axis_in(dim, x.ndim), item)


def _slice(x: Node, dim: int, start: int | None, end: int | None, step: int) -> Node:
    return indexing.getitem(x, _along(x, dim, slice(start, end, step)))


def _slice_backward(dy: Node, sizes: Sequence[int], dim: int, start: int, end: int, step: int) -> Node:
    ranges = list(map(span, sizes))
    ranges[dim] = sliced(ranges[dim], slice(start, end, step))
    return prims.unslice(dy, ranges, tuple(sizes))


def _select_backward(dy: Node, sizes: Sequence[int], dim: int, index: int) -> Node:
    return _slice_backward(shape.expand_dims(dy, dim), sizes, dim, index % sizes[dim], index % sizes[dim] + 1, 1)


def _squeeze(x: Node, dims: int | Sequence[int] | None = None) -> Node:
    return shape.squeeze(x, range(x.ndim) if dims is None or not x.ndim else axes_in(dims, x.ndim))


def _split(x: Node, sizes: Sequence[int], dim: int) -> list[Node]:
    edges = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [prims.slice_axis(x, axis_in(dim, x.ndim), span(*ends)) for ends in edges]


def _unfold(x: Node, dim: int, size: int, step: int) -> Node:
    x = with_an_axis(x)
    taps = prims.windows(shape.movedim(x, dim, -1), [prims.Window(size, step)])
    return shape.movedim(taps, -1, axis_in(dim, x.ndim)) if size else prims.constant(0, x.dtype, (0,))


def _view_as_complex(x: Node) -> Node:
    return complex_numbers.make_complex(*joining.unstack(x, -1))


def _widths(pad: Sequence[int]) -> list[tuple[int, int]]:
    """torch lists them from the last axis."""
    return list(zip(pad[::2], pad[1::2]))[::-1]


def _edge_pad_backward(dy: Node, x: Node, pad: Sequence[int]) -> Node:
    coordinates: list[Node | int] = list(range(x.ndim))
    for axis, (before, _) in enumerate(_widths(pad), x.ndim - len(pad) // 2):
        place = prims.iota((dy.shape[axis], *[1] * (x.ndim - 1 - axis)), 0) - before
        coordinates[axis] = prims.minimum(prims.maximum(place, 0), x.shape[axis] - 1)
    return prims.scattered_sum(x.shape, coordinates, dy)


def _assert_scalar(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


direct(
    {
        "alias detach clone lift_fresh lift_fresh_copy _to_copy prims.convert_element_type": lambda x, *_: x,
        "view.default _unsafe_view": shape.reshape,
        "permute": shape.transpose,
        "transpose.int": lambda x, first, second: shape.swapaxes(x, first, second) if x.ndim else x,
        "t": lambda x: prims.transpose(x, range(x.ndim)[::-1]),
        "expand": lambda x, sizes, _: repeating.broadcast_to(x, sizes),
        "unsqueeze": shape.expand_dims,
        "squeeze": _squeeze,
        "slice.Tensor": _slice,
        "select.int": lambda x, dim, index: indexing.getitem(x, _along(x, dim, index)),
        "slice_backward": _slice_backward,
        "select_backward": _select_backward,
        "slice_scatter": lambda x, new, dim, *ends: indexing.updated(x, _along(x, dim, slice(*ends)), new),
        "select_scatter": lambda x, new, dim, index: indexing.updated(x, _along(x, dim, index), new),
        "split_with_sizes": _split,
        "diagonal.default": diagonals.diagonal,
        "tril": diagonals.tril,
        "triu": diagonals.triu,
        "unfold": _unfold,
        "flip": lambda x, dims: slicing.flip(x, dims) if dims and x.ndim else x,
        "repeat": repeating.tile,
        "copy": lambda x, new, _: indexing.fitted(new, x.shape),
        "constant_pad_nd": lambda x, pad, value: padding.padded(x, _widths(pad), "constant", value),
        "reflection_pad1d reflection_pad2d reflection_pad3d": lambda x, pad: padding.padded(x, _widths(pad), "reflect"),
        "replication_pad1d replication_pad2d replication_pad3d": lambda x, pad: padding.padded(x, _widths(pad), "edge"),
        "replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward": _edge_pad_backward,
        "view_as_real": complex_numbers.view_as_real,
        "view_as_complex": _view_as_complex,
        "_conj": prims.conj,
        "_neg_view": prims.neg,
        "sym_size.int": lambda x, dim: x.shape[dim],
        "sym_numel": lambda x: x.size,
        "_assert_scalar": _assert_scalar,
        "_assert_tensor_metadata sym_constrain_range_for_size": lambda *_: None,  # torch checked them as it traced
    }
)


@rule("view.dtype")
def _view_as(call: Call, x: Node, _: object) -> Node:
    return shape.reinterpreted(x, call.dtype)


@rule("cat")
def _cat(call: Call, pieces: Sequence[Node], dim: int) -> Node:
    """An empty vector may stand beside tensors of any shape."""
    kept = [piece for piece in pieces if piece.shape != (0,)] or pieces
    return joining.concat([as_node(piece, call.dtype) for piece in kept], dim)


@rule("as_strided")
def _as_strided(call: Call, _: Node, sizes: Sequence[int], strides: Sequence[int], offset: int | None) -> Node:
    x, layout, start = call.memory_of(call.node.args[0], offset)
    return strided(prims.slice_axis(shape.ravel(layout.to_buffer(x)), 0, span(start, x.size)), tuple(sizes), strides)


@rule("as_strided_scatter")
def _as_strided_scatter(call: Call, _: Node, new: Node, sizes: Any, strides: Any, offset: int | None) -> Node:
    x, layout, start = call.memory_of(call.node.args[0], offset)
    places = strided(prims.slice_axis(prims.iota((x.size,), 0), 0, span(start, x.size)), tuple(sizes), strides)
    memory = prims.scatter(shape.ravel(layout.to_buffer(x)), [shape.ravel(places)], shape.ravel(new))
    return layout.from_buffer(prims.reshape(memory, layout.buffer_shape))
