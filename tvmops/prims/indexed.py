"""Reading and writing at positions that come from tensors. Each is the other's gradient."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..ir import dtypes, expr
from ..ir.expr import Expr, Operand, Position
from ..ir.graph import Batch, Kind, Node, Prim, Shape, building
from ..ir.index import Axis, Index, flatten
from ..ir.sizes import length, span
from .elementwise import broadcast_shapes, cast, equal, require_real, select
from .sources import constant, iota
from .static_index import static_index
from .views import broadcast, reshape, strided_slice, transpose

__all__ = ["along_axis", "gather", "scatter", "scattered_sum"]

Coordinates = Sequence[Node | int]
Axes = tuple[int | None, ...]  # coordinates as a node keeps them: None stands for its next index operand


def along_axis(index: Node, axis: int) -> list[Node | int]:
    """The coordinates that follow `index` along one axis, and keep their place along the others."""
    return [index if other == axis else other for other in range(index.ndim)]


def _split(coordinates: Coordinates) -> tuple[Axes, tuple[Node, ...]]:
    indices = tuple(entry for entry in coordinates if isinstance(entry, Node))
    for index in indices:
        if not index.dtype.is_integer:
            raise TypeError(f"indices are {index.dtype}. Cast them to an integer type.")
    return tuple(None if isinstance(entry, Node) else entry for entry in coordinates), indices


def _joined(axes: Axes, indices: Sequence[Node]) -> list[Node | int]:
    remaining = iter(indices)
    return [next(remaining) if axis is None else axis for axis in axes]


def _shifted(axes: Axes) -> Axes:
    """For points that have a new first axis."""
    return tuple(None if axis is None else axis + 1 for axis in axes)


def _checked(node: Node, at: Position, axes: Axes, indices: Iterator[Operand], shape: Shape) -> list[Index]:
    """The element of a tensor of `shape` that the point `at` names."""
    return [
        expr.checked_index(next(indices).broadcast(at), extent, at, node.origin.op)
        if axis is None
        else at.coordinates[axis]
        for axis, extent in zip(axes, shape, strict=True)
    ]


def _checking(node: Node) -> Node:
    """For a node whose kernel checks indices."""
    building.may_raise(node)
    return node


def _nothing_to_index(shape: Shape) -> IndexError:
    return IndexError(f"no index is valid in a tensor of shape {shape}. Pass a tensor with elements.")


def _as_view(x: Node, coordinates: Coordinates, shape: Shape) -> Node | None:
    """The gather as a slice, transpose and broadcast, whose gradients need no scatter, if it is no more than that."""
    if 0 in shape:
        return None
    counters = [Index.over(Axis(str(axis), extent), extent) for axis, extent in enumerate(shape)]
    ranges, followed = [], dict[int, int]()
    for axis, (entry, extent) in enumerate(zip(coordinates, x.shape)):
        index = static_index(entry, counters) if isinstance(entry, Node) else counters[entry]
        if index is None or len(index.terms) > 1 or index.bounds[0] < 0 or index.bounds[1] >= extent:
            return None
        step, count = 1, 1
        if index.terms:
            ((digit, step),) = index.terms
            counter = Index([(digit, 1)])
            if counter not in counters or followed.setdefault(counters.index(counter), axis) != axis:
                return None
            count = digit.size
        ranges.append(span(index.offset, index.offset + step * count, step))
    order = [followed[axis] for axis in sorted(followed)]
    picked = transpose(strided_slice(x, ranges), [*order, *(axis for axis in range(x.ndim) if axis not in order)])
    return broadcast(reshape(picked, [extent if axis in followed else 1 for axis, extent in enumerate(shape)]), shape)


class _Gather(Prim):
    def __call__(self, x: Node, coordinates: Coordinates, shape: Shape) -> Node:
        """A tensor of `shape` read from `x`, with one entry in `coordinates` for each axis of `x`.

        An entry is an integer tensor that broadcasts to `shape`, or the axis of the result whose coordinate to use.
        """
        axes, indices = _split(coordinates)
        if indices and (view := _as_view(x, coordinates, shape)) is not None:
            return view
        node = Node(self, (x, *indices), axes, shape, x.dtype)
        if node.size and not x.size:
            raise _nothing_to_index(x.shape)
        return _checking(node) if indices else node

    def rebuilt(self, node: Node) -> Node:
        x, *indices = node.inputs
        return self(x, _joined(node.attrs, indices), broadcast_shapes(node.shape, *(index.shape for index in indices)))

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        x, places = operands[0], []
        indices = zip(node.inputs[1:], operands[1:])
        for axis, extent in zip(node.attrs, x.shape):
            if axis is not None:
                places.append(at.coordinates[axis])
                continue
            index, operand = next(indices)
            known = static_index(index, at.coordinates)
            if known is None or known.bounds[0] < 0 or known.bounds[1] >= extent:
                (known,) = _checked(node, at, (None,), iter([operand]), (extent,))
            places.append(known)
        return x[places]

    def gradient(self, node: Node, cotangent: Node, operand: int) -> Node | None:
        if operand:
            return None
        x, *indices = node.inputs
        return scattered_sum(x.shape, _joined(node.attrs, indices), cotangent)

    def batched(self, node: Node, batch: Batch) -> Node:
        x, *indices = node.inputs
        operands = batch.aligned(x, x.ndim), *(batch.aligned(index, node.ndim) for index in indices)
        return node.for_batch(batch.size, operands, (0,) * batch.varies(x) + _shifted(node.attrs))


def scattered_sum(shape: Shape, coordinates: Coordinates, updates: Node) -> Node:
    """Zeros of `shape` with `updates` added. Halves are summed in float32."""
    wide = dtypes.float32 if updates.dtype.is_half else updates.dtype
    return cast(scatter(constant(0, wide, shape), coordinates, cast(updates, wide), "add"), updates.dtype)


class _Scatter(Prim):
    """Its operands are `x`, the updates, the indices and perhaps `where`. Its expression is written at an update."""

    kind = Kind.SCATTER

    def __call__(
        self,
        x: Node,
        coordinates: Coordinates,
        updates: Node,
        combiner: str = "update",
        where: Node | None = None,
        window: Sequence[range] | None = None,
    ) -> Node:
        """`x` with `updates` applied in row-major order, each to the element that `gather` would read for it.

        `combiner` is update, add, mul, div, maximum or minimum. `where` broadcasts to the updates: those for which it
        is false are left out, whatever their indices. With a `window`, coordinates count within that slice of `x`.
        """
        if updates.dtype is not x.dtype:
            raise TypeError(f"the updates are {updates.dtype} and the tensor is {x.dtype}. Cast them to one dtype.")
        if combiner not in ("update", "add"):
            require_real(x)
        axes, indices = _split(coordinates)
        window = tuple(map(span, x.shape) if window is None else window)
        if not updates.size or (where is not None and not all(window)):
            return x
        if not all(window):
            raise _nothing_to_index(x.shape)
        if where is not None:
            indices = (*(select(where, index, 0) for index in indices), where)
        node = Node(self, (x, updates, *indices), (axes, combiner, window), x.shape, x.dtype)
        return _checking(node) if None in axes else node

    def rebuilt(self, node: Node) -> Node:
        (x, updates, *indices), (axes, combiner, window) = node.inputs, node.attrs
        return self(x, _joined(axes, indices), updates, combiner, window=window)

    def ordered_axes(self, node: Node) -> tuple[int, ...]:
        return tuple(axis for axis in range(node.inputs[1].ndim) if axis not in node.attrs[0])

    def expression(self, node: Node, at: Position, *operands: Operand) -> Expr:
        (axes, combiner, window), rest = node.attrs, iter(operands[2:])
        inside = _checked(node, at, axes, rest, tuple(map(length, window)))
        target = flatten([index * part.step + part.start for index, part in zip(inside, window)], node.shape)
        values = (operand.broadcast(at) for operand in (operands[1], *rest))
        return Expr("scatter", node.dtype, (expr.index_value(target), *values), combiner)

    def gradients(self, node: Node, cotangent: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        rules = _ScatterGradient(node, cotangent)
        found = rules.of_operand() if wanted[0] else None, rules.of_updates() if wanted[1] else None
        return [*found, *(None for _ in node.inputs[2:])]

    def batched(self, node: Node, batch: Batch) -> Node:
        (x, updates, *indices), (axes, combiner, window) = node.inputs, node.attrs
        operands = batch.stacked(x), batch.stacked(updates), *(batch.aligned(each, updates.ndim) for each in indices)
        return node.for_batch(batch.size, operands, ((0, *_shifted(axes)), combiner, (span(batch.size), *window)))


class _ScatterGradient:
    """An update that a later one overwrites gets nothing, and the ties of an extreme share."""

    def __init__(self, node: Node, cotangent: Node) -> None:
        self.result, self.cotangent = node, cotangent
        axes, self.combiner, self.window = node.attrs
        self.x, self.updates, *rest = node.inputs
        self.coordinates = _joined(axes, rest)
        self.where = rest[-1] if len(rest) > axes.count(None) else None

    def of_operand(self) -> Node:
        if self.combiner == "add":
            return self.cotangent
        if self.combiner == "update":
            return self._write(self.cotangent, constant(0, self.x.dtype, self.updates.shape), "update")
        if self.combiner in ("mul", "div"):
            return self._write(self.cotangent, self.updates, self.combiner)
        return select(_is_picked(self.x, self.result), self._share(), 0)

    def of_updates(self) -> Node:
        if self.combiner == "add":
            found = self._read(self.cotangent)
        elif self.combiner == "update":
            found = self._of_survivors()
        elif self.combiner == "mul":
            found = self._of_factors()
        elif self.combiner == "div":
            found = -self._read(self.cotangent) * self._read(self.result) / self.updates
        else:
            found = select(_is_picked(self.updates, self._read(self.result)), self._read(self._share()), 0)
        return found if self.where is None else select(self.where, found, 0)

    def _read(self, source: Node) -> Node:
        return gather(strided_slice(source, self.window), self.coordinates, self.updates.shape)

    def _write(self, target: Node, updates: Node, combiner: str) -> Node:
        return scatter(target, self.coordinates, updates, combiner, self.where, self.window)

    def _of_survivors(self) -> Node:
        if all(self.updates.shape[axis] == 1 for axis in scatter.ordered_axes(self.result)):
            return self._read(self.cotangent)
        turn = reshape(iota((self.updates.size,), 0), self.updates.shape)
        last = self._write(constant(0, turn.dtype, self.x.shape), turn, "update")
        return select(equal(self._read(last), turn), self._read(self.cotangent), 0)

    def _of_factors(self) -> Node:
        """The product of the other factors, without dividing by a zero."""
        zero = equal(self.updates, 0)
        nonzero, count = select(zero, 1, self.updates), cast(zero, dtypes.int32)
        zeros = self._read(self._write(constant(0, count.dtype, self.x.shape), count, "add"))
        product = select(zero, self._read(self._write(self.x, nonzero, "mul")), self._read(self.result))
        return select(zero & (zeros > 1), 0, self._read(self.cotangent) * product / nonzero)

    def _share(self) -> Node:
        picked = _is_picked(self.x, self.result), _is_picked(self.updates, self._read(self.result))
        ties = self._write(cast(picked[0], dtypes.int32), cast(picked[1], dtypes.int32), "add")
        return self.cotangent / cast(ties, self.x.dtype)


def _is_picked(candidate: Node, extreme: Node) -> Node:
    return equal(candidate, extreme) | ~equal(candidate, candidate)


gather, scatter = _Gather("gather"), _Scatter("scatter")
