"""The steps from an array to a view of it, each with the way back for a write."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..frontend.tensors import tree
from ..frontend.tensors.foreign import Foreign
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.positions import Window
from ..ir.sizes import as_index, type_of
from ..library import complex_numbers, indexing, shape
from .dispatch import operand, run


class View(NamedTuple):
    read: Callable[[Tensor], Tensor]
    write: Callable[[Tensor, Any], Tensor]  # from the parent and the view's new value, the parent's new value
    is_placed: bool = True  # whether the layout says where it starts, which a traced position leaves open


def indexed(key: Any, is_placed: bool = True) -> View:
    return View(lambda parent: parent[key], lambda parent, value: run(indexing.updated, parent, key, value), is_placed)


def windowed(window: Window) -> View:
    def write(parent: Tensor, value: Tensor) -> Tensor:
        return run(window.written, parent, run(indexing.stacked, value, parent.dtype))

    return View(lambda parent: run(window.read, parent), write, is_placed=False)


def reshaped(sizes: tuple[int, ...]) -> View:
    return View(
        lambda parent: run(shape.reshape, parent, sizes),
        lambda parent, value: run(shape.reshape, value, tuple(parent.shape)),
    )


def permuted(order: Sequence[int]) -> View:
    back = [*map(list(order).index, range(len(order)))]
    return View(lambda parent: run(shape.transpose, parent, order), lambda _, value: run(shape.transpose, value, back))


REAL_PART: View = View(
    lambda parent: run(complex_numbers.real, parent),
    lambda parent, value: run(complex_numbers.make_complex, value, IMAGINARY_PART.read(parent)),
)
IMAGINARY_PART: View = View(
    lambda parent: run(complex_numbers.imag, parent),
    lambda parent, value: run(complex_numbers.make_complex, REAL_PART.read(parent), value),
)


def diagonal(function: Callable[..., Any], sources: Sequence[int]) -> View:
    """`function` reads it. Each axis of the parent runs along the view's axis that `sources` names."""

    def write(parent: Tensor, value: Tensor) -> Tensor:
        counters = np.indices(tuple(value.shape), sparse=True)
        return run(indexing.updated, parent, prepared(tuple(counters[at] for at in sources)), value)

    return View(lambda parent: run(function, parent), write)


def read_only(function: Callable[..., Any], *args: Any) -> View:
    """For an array that is never written through."""
    return View(lambda parent: run(function, parent, *args), lambda parent, _: parent)


def prepared(key: Any) -> tuple[Any, ...]:
    """An index as a tuple, with a Tensor for each array in it."""
    return tuple(map(_item, key if isinstance(key, tuple) else (key,)))


def with_any_position(key: Any) -> tuple[Any, ...]:
    """The index with 0 for each traced integer scalar, which gives a view just as a Python integer does."""
    items: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
    is_position = [(isinstance(x, np.integer) and isinstance(x, Foreign)) or _is_counter(x) for x in items]
    return tuple(
        0 if traced else _item(item) if isinstance(item, slice | np.generic) else item
        for item, traced in zip(items, is_position)
    )


def _is_counter(item: Any) -> bool:
    return type(item) is Number and item.kind is int


def _item(item: Any) -> Any:
    if type(item) is Number:
        return operand(item) if _is_counter(item) else item.value()
    if isinstance(item, slice):
        return slice(*(part if part is None else as_index(part) for part in (item.start, item.stop, item.step)))
    if isinstance(item, Foreign | np.ndarray | list | tuple | range):
        is_empty_list = isinstance(item, list | tuple) and not tree.leaves(item)
        return operand(item, np.intp if is_empty_list else None)
    return item.item() if isinstance(item, np.generic) else item


def is_basic(key: tuple[Any, ...]) -> bool:
    return all(item is None or item is ... or type_of(item) in (int, slice) for item in key)
