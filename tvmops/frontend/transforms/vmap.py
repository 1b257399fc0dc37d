"""`vmap`: traces a function for one example, and has the graph rewritten for all."""

from __future__ import annotations

import functools
import itertools
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ... import prims
from ..._errors import user_line
from ...autodiff.batching import Batching
from ...ir import dtypes
from ...ir.graph import Node, Origin, as_origin
from ...library.generator import Generator
from ..calls.eager import op
from ..cells.cell import Cell
from ..effects.sites import current
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor
from ..tracing import seeds
from ..tracing.trace import Trace
from ..tracing.variables import Variable
from .gradient import checking
from .transformed import Transformed

Axes = int | Sequence[Any] | None


class _AxesError(ValueError, RuntimeError):
    """MindSpore raises RuntimeError for these."""


def vmap(
    fn: Callable[..., Any], in_axes: Axes = 0, out_axes: Axes = 0, *, randomness: str | None = None
) -> Callable[..., Any]:
    """Make a function for a batch from a function for one example. It is traced once, and runs as batched kernels.

    With the default axes, `vmap(fn)(xs, ys)` gives what `ops.stack([fn(x, y) for x, y in zip(xs, ys)])` would.

    Args:
        fn: A function or a Cell. Given a CellList of like Cells, each Cell gets its own example.
        in_axes: The axis of the arguments along which the examples lie. It is an int, None for a value that all
            examples share, or a tuple with an entry for each positional argument. Keyword arguments are shared.
        out_axes: The axis along which the results are stacked, in the same form.
        randomness: What random ops and dropout draw. With "different", each example gets values of its own. With
            "same", all get the same ones. None is "same" with a warning.

    Returns:
        A function with the arguments and results of `fn`, each mapped one with one more axis.

    Example:
        >>> from tvmops import Tensor, vmap
        >>> rows, weights = Tensor([[1.0, 2.0], [3.0, 4.0]]), Tensor([10.0, 1.0])
        >>> vmap(lambda row, weights: (row * weights).sum(), in_axes=(0, None))(rows, weights).tolist()
        [12.0, 34.0]
    """
    with checking("vmap", fn):
        for name, axes in (("in_axes", in_axes), ("out_axes", out_axes)):
            if any(axis is not None and type(axis) is not int for axis in tree.leaves(axes)):
                raise TypeError(f"`{name}` is {axes!r}. Pass an int, None, or a tuple of those.")
        if randomness not in (None, "same", "different"):
            raise ValueError(f'`randomness` is {randomness!r}. Pass "different" or "same".')
    return Transformed(_Map(in_axes, out_axes, randomness), fn, "vmap")


@dataclass(frozen=True, eq=False)
class _Map:
    in_axes: Axes
    out_axes: Axes
    randomness: str | None = None

    def __call__(self, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
        assert this_thread.trace is not None
        mapping, origin, out_axes = _Mapping(this_thread.trace), Origin("vmap", user_line()), self.out_axes
        with checking("vmap", fn), as_origin(origin):
            pairs = _paired(args, self.in_axes, "in_axes")
            examples = tree.refilled(args, object, [mapping.example(*pair) for pair in pairs])
            if isinstance(fn, Cell) and type(fn).construct is Cell.construct and hasattr(fn, "__iter__"):
                fn = mapping.stack_cells(list(fn))
            batch = mapping.batch()
        mapping.trace.open_transforms += 1
        mapping.trace.open_maps += 1
        mapping.trace.has_mapped = True
        outer_maps = seeds.open_maps.set((*seeds.open_maps.get(), functools.partial(self._state_for, mapping)))
        try:
            result = fn(*examples, **kwargs)
        finally:
            seeds.open_maps.reset(outer_maps)
            mapping.trace.open_transforms -= 1
            mapping.trace.open_maps -= 1
        with checking("vmap", fn), as_origin(origin):
            if not isinstance(result, tuple | list) and isinstance(out_axes, tuple | list) and len(out_axes) == 1:
                out_axes = out_axes[0]
            stacked = [mapping.result(batch, *pair) for pair in _paired(result, out_axes, "out_axes")]
            mapping.write_back(batch)
        return tree.refilled(result, object, stacked)

    def _state_for(self, mapping: _Mapping, state: Tensor, name: str) -> Tensor:
        if this_thread.trace is not mapping.trace:
            return state
        if self.randomness == "different":
            return _split(state, mapping.trace.tensor_for(mapping.number))
        if self.randomness is None and self not in _have_warned:
            _have_warned.add(self)
            message = (
                f'vmap: {name} draws the same values for every example. Pass `randomness="different"` to give each '
                'its own, or `randomness="same"` if that is meant.'
            )
            warnings.warn_explicit(message, RuntimeWarning, *user_line(), registry=_warnings_shown)
        return state


def _mapped(in_axes: Axes, out_axes: Axes, fn: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Pickles from version 0.1 name this."""
    return _Map(in_axes, out_axes)(fn, *args, **kwargs)


def _state_of_example(state: Node, number: Node) -> Node:
    """One draw from `state` seeds the sequences of all examples."""
    return Generator(state, ()).below(1 << 64) + prims.cast(number, dtypes.uint64)


_split = op(_state_of_example, "vmap")
_have_warned: weakref.WeakSet[_Map] = weakref.WeakSet()
_warnings_shown: dict[Any, Any] = {}  # lets Python's filters see a line that makes its `vmap` anew on each call


def _paired(value: Any, axes: Axes, name: str) -> Iterator[tuple[Any, int | None]]:
    """Each leaf with its axis. One axis serves all the leaves below its place."""
    if axes is None or isinstance(axes, int):
        yield from ((leaf, axes) for leaf in tree.leaves(value))
    elif isinstance(value, tuple | list) and len(value) == len(axes):
        for item, axis in zip(value, axes):
            yield from _paired(item, axis, name)
    else:
        count = len(value) if isinstance(value, tuple | list) else 1
        raise _AxesError(f"`{name}` has the {len(axes)} entries {axes} for {count} values. Pass one for each.")


def _moved(x: Node, source: int, target: int) -> Node:
    order = [axis for axis in range(x.ndim) if axis != source]
    order.insert(target, source)
    return prims.transpose(x, order)


def _checked_axis(axis: int, x: Node, name: str) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise _AxesError(f"`{name}` has axis {axis} for a tensor of shape {x.shape}. Pass one of its axes, or None.")
    return axis % x.ndim


class _Mapping:
    """The tensors that one call maps over."""

    number: Node  # of the example, once there is a `batch`

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._sources: dict[Node, Node] = {}
        self._shared: list[Variable] = []
        self._arguments: list[tuple[Variable, int, Variable, Node]] = []  # whole, axis, its stand-in, placeholder
        self._weights: list[tuple[list[Variable], Node, Node]] = []  # of each Cell, the first's own node, placeholder

    def _placeholder(self, stacked: Node) -> Node:
        example = prims.placeholder(stacked.shape[1:], stacked.dtype)
        self._sources[example] = stacked
        return example

    def example(self, leaf: Any, axis: int | None) -> Any:
        if not isinstance(leaf, Tensor):
            if axis is not None and hasattr(leaf, "__array__"):
                raise TypeError(f"a mapped argument is a {type(leaf).__name__}. Wrap it: Tensor(array).")
            return leaf
        whole = self.trace.variable_of(leaf)
        if axis is None:
            self._shared.append(whole)
            return leaf
        axis = _checked_axis(axis, whole.node, "in_axes")
        stand_in = self.trace.tensor_for(self._placeholder(_moved(whole.node, axis, 0)))
        self._arguments.append((whole, axis, stand_in._storage, stand_in._storage.node))
        return stand_in

    def stack_cells(self, cells: Sequence[Cell]) -> Cell:
        """The first Cell, whose Parameters stand for those of all until `write_back`."""
        weights = [list(current.observer.attribute(cell, "get_parameters")()) for cell in cells]
        forms = [(type(cell), [(each.shape, each.dtype) for each in own]) for cell, own in zip(cells, weights)]
        if not cells or any(form != forms[0] for form in forms):
            raise _AxesError("the CellList is empty or its Cells differ. Give them one class and like Parameters.")
        for peers in zip(*weights):
            variables = list(map(self.trace.variable_of, peers))
            stacked = prims.concat([prims.reshape(each.node, (1, *each.node.shape)) for each in variables], 0)
            own, variables[0].node = variables[0].node, self._placeholder(stacked)
            self._weights.append((variables, own, variables[0].node))
        return cells[0]

    def batch(self) -> Batching:
        sizes = [size for size, _ in itertools.groupby(sorted(stacked.shape[0] for stacked in self._sources.values()))]
        if not sizes:
            raise _AxesError("`in_axes` maps no Tensor. Give at least one an axis.")
        if len(sizes) > 1:
            raise _AxesError(f"the mapped axes have the sizes {sizes}. Make them equal, or pass None for some.")
        self.number = self._placeholder(prims.iota((sizes[0],), 0))
        return Batching(sizes[0], self._sources)

    def result(self, batch: Batching, leaf: Any, axis: int | None) -> Any:
        if isinstance(leaf, int | float) and axis is not None:
            node = prims.constant(leaf, dtypes.of_scalar(leaf))
        elif isinstance(leaf, Tensor):
            node = self.trace.node_of(leaf)
        else:
            return leaf
        if axis is not None:
            node = batch.stacked(node)
            node = _moved(node, 0, _checked_axis(axis, node, "out_axes"))
        elif batch.varies(node):
            raise _AxesError("`out_axes` has None for a result that differs between examples. Give it an axis.")
        return self.trace.tensor_for(node)

    def write_back(self, batch: Batching) -> None:
        """Passes on what the function assigned."""
        for whole, axis, stand_in, example in self._arguments:
            if stand_in.node is not example:
                whole.node = _moved(batch.stacked(stand_in.node), 0, axis)
        for variables, own, example in self._weights:
            if (value := variables[0].node) is example:
                variables[0].node = own
                continue
            stacked = batch.stacked(value)
            for number, variable in enumerate(variables):
                variable.node = prims.reshape(prims.slice_axis(stacked, 0, range(number, number + 1)), value.shape)
        if any(
            batch.varies(each.node)
            for each in (*self._shared, *(h.variable for h in self.trace.outer_tensors.values()))
        ):
            raise _AxesError(
                "the function assigns a value that differs between examples to a tensor that they share. "
                "Pass that tensor as a mapped argument, or return the value."
            )
