"""Sequences and optionals. They exist only at compile time: a list of nodes, and a value or None."""

from __future__ import annotations

import numpy as np

from ...frontend.tensors.arrays import Array
from ...ir.graph import Node
from ...library import joining
from ..model import Subgraph
from .table import Context, Value, ints, number, op


def _items(sequence: Value) -> list[Node]:
    if not isinstance(sequence, list):
        raise TypeError("its input is not a sequence. Pass one.")
    return list(sequence)


def _tensor(value: Value) -> Node:
    if not isinstance(value, Node):
        raise TypeError("an input is not a tensor. Pass one.")
    return value


def _position(position: Value, count: int, last: int) -> int:
    found = last if position is None else number(_tensor(position))
    if not -count <= found <= last:
        raise IndexError(
            f"position {found} is out of range for a sequence of {count}. Keep it from {-count} to {last}."
        )
    return int(found)


@op("SequenceEmpty")
def empty(*, dtype: int = 1) -> list[Node]:
    return []


@op("SequenceConstruct")
def construct(*items: Node) -> list[Node]:
    return list(items)


@op("SequenceLength", tensors_only=False)
def length(sequence: Value) -> Array:
    return np.array(len(_items(sequence)), np.int64)


@op("SequenceAt", tensors_only=False)
def at(sequence: Value, position: Value) -> Node:
    items = _items(sequence)
    return items[_position(position, len(items), len(items) - 1)]


@op("SequenceInsert", tensors_only=False)
def insert(sequence: Value, item: Value, position: Value = None) -> list[Node]:
    items = _items(sequence)
    items.insert(_position(position, len(items), len(items)), _tensor(item))
    return items


@op("SequenceErase", tensors_only=False)
def erase(sequence: Value, position: Value = None) -> list[Node]:
    items = _items(sequence)
    del items[_position(position, len(items), len(items) - 1)]
    return items


@op("SequenceMap", tensors_only=False)
def mapped(context: Context, sequence: Value, *others: Value, body: Subgraph) -> tuple[list[Value], ...]:
    items = _items(sequence)
    columns = (each if isinstance(each, list) else [each] * len(items) for each in others)
    rows = [context.run(body, row) for row in zip(items, *columns, strict=True)]
    return tuple([_tensor(row[column]) for row in rows] for column in range(len(body.outputs)))


@op("SplitToSequence")
def split(x: Node, sizes: Node | None = None, *, axis: int = 0, keepdims: int = 1) -> list[Node]:
    if sizes is None:
        return list(joining.split(x, 1, axis) if keepdims else joining.unstack(x, axis))
    return list(joining.split(x, ints(sizes) if sizes.ndim else number(sizes), axis))


@op("ConcatFromSequence", tensors_only=False)
def concat(sequence: Value, *, axis: int, new_axis: int = 0) -> Node:
    return (joining.stack if new_axis else joining.concat)(_items(sequence), axis)


@op("Identity Optional", tensors_only=False)
def identity(value: Value = None, *, type: object = None) -> Value:
    return value


@op("OptionalHasElement", tensors_only=False)
def has_element(value: Value = None) -> Array:
    return np.array(value is not None)


@op("OptionalGetElement", tensors_only=False)
def get_element(value: Value) -> Value:
    if value is None:
        raise ValueError("the optional is empty. Feed it a value.")
    return value
