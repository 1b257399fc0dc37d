"""Slices by boxes and by masks, and rolls."""

from __future__ import annotations

from typing import NamedTuple

from ... import prims
from ...ir.graph import Node, Shape
from ...ir.sizes import sliced, span
from ...library import slicing as library
from ...library.checks import Ints, as_tuple, require_at_least, require_shape
from ...library.shape import ravel


def _box(shape: Shape, begin: Ints, size: Ints) -> list[range]:
    starts, sizes = as_tuple(begin), as_tuple(size)
    if not len(starts) == len(sizes) == len(shape):
        raise ValueError(f"got begin {starts} and size {sizes} for shape {shape}. Pass one of each for every axis.")
    ranges = [span(start, end if count == -1 else start + count) for start, count, end in zip(starts, sizes, shape)]
    if not all(0 <= picked.start <= picked.stop <= end for picked, end in zip(ranges, shape)):
        raise ValueError(f"begin {starts} with size {sizes} does not lie within shape {shape}. Pass a box that does.")
    return ranges


def slice_box(input_x: Node, begin: Ints, size: Ints) -> Node:
    """The box of `size` whose first corner is `begin`. A size of -1 reaches to the end of its axis."""
    return prims.strided_slice(input_x, _box(input_x.shape, begin, size))


def slice_grad(dy: Node, x: Node, begin: Ints, size: Ints) -> Node:
    """Zeros like `x`, with `dy` in the box that Slice takes."""
    ranges = _box(x.shape, begin, size)
    require_shape("dy", dy, [len(picked) for picked in ranges])
    return prims.unslice(dy, ranges, x.shape)


class _Masks(NamedTuple):
    """Bit i of each says how to read entry i of a strided slice."""

    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0

    def select(self, shape: Shape, begin: Ints, end: Ints, strides: Ints) -> tuple[list[range], list[int]]:
        """The range that is read along each axis, and the shape of the result."""
        entries = self._entries(as_tuple(begin), as_tuple(end), as_tuple(strides))
        named = sum(entry is not None and entry is not ... for entry in entries)
        if named > len(shape):
            raise ValueError(f"the slice names {named} axes of shape {shape}. Pass at most one entry for each.")
        gap = entries.index(...) if ... in entries else len(entries)
        entries[gap : gap + 1] = [slice(None)] * (len(shape) - named)
        ranges, sizes, extents = [], [], iter(shape)
        for entry in entries:
            if entry is None:
                sizes.append(1)
            elif isinstance(entry, slice):
                ranges.append(sliced(span(next(extents)), entry))
                sizes.append(len(ranges[-1]))
            elif isinstance(entry, int):
                if not -(extent := next(extents)) <= entry < extent:
                    raise IndexError(f"index {entry} is out of range for an axis of size {extent}. Pass one within it.")
                ranges.append(span(entry % extent, entry % extent + 1))
        return ranges, sizes

    def _entries(self, begin: Shape, end: Shape, strides: Shape) -> list[object]:
        """The slice as the items of a Python index."""
        require_at_least("masks", tuple(self), 0)
        if not len(begin) == len(end) == len(strides) or 0 in strides:
            raise ValueError(f"got begin {begin}, end {end} and strides {strides}. Pass one length, and no stride 0.")
        if self.ellipsis_mask.bit_count() > 1:
            raise ValueError(f"`ellipsis_mask` is {self.ellipsis_mask:#b}. Set at most one bit.")
        entries: list[object] = []
        for at, (start, stop, step) in enumerate(zip(begin, end, strides)):
            no_start, no_stop, ellipsis, new_axis, shrink = (mask >> at & 1 for mask in self)
            if ellipsis or new_axis:
                entries.append(... if ellipsis else None)
            elif shrink:
                entries.append((0 if step > 0 else -1) if no_start else start)
            else:
                entries.append(slice(None if no_start else start, None if no_stop else stop, step))
        return entries


def strided_slice(
    input_x: Node,
    begin: Ints,
    end: Ints,
    strides: Ints,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Node:
    """Indexes with `begin[i]:end[i]:strides[i]` for each i.

    Bit i of a mask changes entry i: it drops its begin, drops its end, or becomes `...`, `None` or just `begin[i]`.
    """
    masks = _Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    ranges, sizes = masks.select(input_x.shape, begin, end, strides)
    return prims.reshape(prims.strided_slice(input_x, ranges), sizes)


def strided_slice_grad(dy: Node, shapex: Ints, begin: Ints, end: Ints, strides: Ints, **masks: int) -> Node:
    """Zeros of shape `shapex`, with `dy` at the elements that StridedSlice takes."""
    require_at_least("shapex", shapex, 0)
    ranges, sizes = _Masks(**masks).select(as_tuple(shapex), begin, end, strides)
    require_shape("dy", dy, sizes)
    return prims.unslice(prims.reshape(dy, [len(picked) for picked in ranges]), ranges, as_tuple(shapex))


def roll(input: Node, shifts: Ints, dims: Ints | None = None) -> Node:
    """Moves elements forwards along `dims`; those that leave come back at the front. With no axes it rolls them all."""
    axes = () if dims is None else as_tuple(dims)
    if len(as_tuple(shifts)) != max(len(axes), 1):
        raise ValueError(f"got shifts {shifts} for axes {dims}. Pass one shift for each axis.")
    return prims.reshape(library.roll(input if axes and input.ndim else ravel(input), shifts, axes or 0), input.shape)
