"""The convolution ops: MindSpore's arguments, checked and turned into a geometry."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import prims
from ...ir.graph import Node, Shape
from ...library import convolution as library
from ...library.checks import Ints, as_tuple, require_choice, require_rank, require_shape
from ...library.composites.convolution import Geometry, convolve, convolve_transposed, weight_gradient
from ...library.sliding import padded
from .sliding import DataFormat, Sliding, per_axis, positive


def _geometry(x_shape: Shape, sliding: Sliding, groups: int) -> Geometry:
    return Geometry(sliding.windows, sliding.padding_for(x_shape[2:]), groups)


def _with_rank(weight: Node, rank: int) -> Node:
    """The 1-d layers keep their weights as (O, C, 1, taps)."""
    if rank == 1 and weight.ndim == 4 and weight.shape[2] == 1:
        weight = prims.reshape(weight, (*weight.shape[:2], weight.shape[3]))
    require_rank("weight", weight, rank + 2)
    return weight


def convolution(
    rank: int,
    x: Node,
    weight: Node,
    bias: Node | None,
    stride: Ints,
    pad_mode: str,
    padding: Ints,
    dilation: Ints,
    groups: int,
    data_format: str | None = None,
) -> Node:
    layout = DataFormat(data_format, rank)
    x, weight = layout.channels_first(x), layout.channels_first(_with_rank(weight, rank))
    sliding = Sliding.of(rank, weight.shape[2:], stride, pad_mode, padding, dilation)
    return layout.restored(library.convolution(x, weight, bias, _geometry(x.shape, sliding, groups)))


def transposed_convolution(
    rank: int,
    x: Node,
    weight: Node,
    bias: Node | None,
    stride: Ints,
    pad_mode: str,
    padding: Ints,
    dilation: Ints,
    groups: int,
    output_padding: Ints = 0,
) -> Node:
    """As in MindSpore, `output_padding` extends the convolution in 3 dimensions, and otherwise appends zeros."""
    weight = _with_rank(weight, rank)
    require_rank("x", x, rank + 2)
    sliding = Sliding.of(rank, weight.shape[2:], stride, pad_mode, padding, dilation)
    extras = per_axis("output_padding", output_padding, rank, least=0)
    if any(extra >= max(w.stride, w.dilation) for extra, w in zip(extras, sliding.windows)):
        raise ValueError(f"output_padding is {output_padding}. Keep it below the stride or the dilation.")
    if any(extras) and sliding.pad_mode != "pad":
        raise ValueError(f"output_padding is {output_padding} while pad_mode is {pad_mode!r}. Pass pad_mode='pad'.")
    lengths = []
    for count, window, widths in zip(x.shape[2:], sliding.windows, sliding.padding):
        least, strided = library.transposed_length(count, window, widths), count * window.stride
        lengths.append({"same": strided, "valid": max(least, strided), "pad": least}[sliding.pad_mode])
    if any(length < 1 for length in lengths):
        raise ValueError(f"the result would have lengths {tuple(lengths)}. Use less padding or a larger input.")
    geometry = Geometry(sliding.windows, sliding.padding_for(tuple(lengths)), groups)
    computed = tuple(length + extra * (rank == 3) for length, extra in zip(lengths, extras))
    y = library.transposed_convolution(x, weight, bias, geometry, computed)
    return padded(y, [(0, extra * (rank < 3)) for extra in extras])


def _function(rank: int) -> Callable[..., Node]:
    def conv(
        input: Node,
        weight: Node,
        bias: Node | None = None,
        stride: Ints = 1,
        pad_mode: str = "valid",
        padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
    ) -> Node:
        """Cross-correlate an input (N, C, ...) with a weight (O, C / groups, ...), and add the bias (O,)."""
        return convolution(rank, input, weight, bias, stride, pad_mode, padding, dilation, groups)

    conv.__name__ = f"conv{rank}d"
    return conv


conv1d, conv2d, conv3d = map(_function, (1, 2, 3))


def conv3d_transpose(
    inputs: Node,
    weight: Node,
    pad_mode: str = "valid",
    padding: Ints = 0,
    stride: Ints = 1,
    dilation: Ints = 1,
    group: int = 1,
    output_padding: Ints = 0,
) -> Node:
    """The gradient of `conv3d` with respect to its input, for a weight (C, O / group, ...)."""
    return transposed_convolution(3, inputs, weight, None, stride, pad_mode, padding, dilation, group, output_padding)


class Attributes:
    """What the convolution primitives are made with, checked."""

    def __init__(self, rank: int, given: dict[str, Any]) -> None:
        require_choice("mode", given["mode"], (1,))
        self.layout, pad = DataFormat(given["data_format"], rank), given["pad"]
        if given.get("pad_list") is not None and any(as_tuple(given["pad_list"])):
            given, pad = {**given, "pad_mode": "pad"}, given["pad_list"]
        sizes = given["kernel_size"], given["stride"], given["pad_mode"], pad, given["dilation"]
        self._sliding = Sliding.of(rank, *sizes)
        self._groups, self._out_channel = (positive(name, given[name]) for name in ("group", "out_channel"))

    def geometry(self, x_shape: Shape, weight_shape: Shape, cotangent: Node | None = None) -> Geometry:
        geometry = _geometry(x_shape, self._sliding, self._groups)
        shape = library.convolved_shape(x_shape, weight_shape, geometry)
        if cotangent is not None:  # MindSpore's gradient primitives ignore out_channel, and programs pass either count
            require_shape("dout", cotangent, shape)
        elif self._out_channel != shape[1]:
            raise ValueError(f"out_channel is {self._out_channel}, but the weight is for {shape[1]}. Make them agree.")
        return geometry


def conv_primitive(rank: int) -> Callable[..., Node]:
    def conv(x: Node, weight: Node, **attributes: Any) -> Node:
        """Cross-correlate `x` (N, C, ...) with `weight` (out_channel, C / group, *kernel_size)."""
        given = Attributes(rank, attributes)
        x, weight = map(given.layout.channels_first, (x, weight))
        return given.layout.restored(convolve(x, weight, given.geometry(x.shape, weight.shape)))

    return conv


def conv2d_backprop_input(dout: Node, weight: Node, input_size: Ints, **attributes: Any) -> Node:
    """The gradient of Conv2D with respect to an input of shape `input_size`."""
    given = Attributes(2, attributes)
    dout, weight = map(given.layout.channels_first, (dout, weight))
    shape = given.layout.shape_channels_first(as_tuple(input_size))
    return given.layout.restored(
        convolve_transposed(dout, weight, given.geometry(shape, weight.shape, dout), shape[2:])
    )


def conv2d_backprop_filter(dout: Node, x: Node, filter_size: Ints, **attributes: Any) -> Node:
    """The gradient of Conv2D with respect to a weight of shape `filter_size`."""
    given = Attributes(2, attributes)
    dout, x = map(given.layout.channels_first, (dout, x))
    shape = given.layout.shape_channels_first(as_tuple(filter_size))
    return given.layout.restored(weight_gradient(dout, x, given.geometry(x.shape, shape, dout)))


def conv3d_transpose_primitive(
    dout: Node,
    weight: Node,
    bias: Node | None = None,
    *,
    in_channel: int,
    out_channel: int,
    kernel_size: Ints,
    mode: int,
    pad: Ints,
    group: int,
    data_format: str,
    **sliding: Any,
) -> Node:
    """The gradient of Conv3D with respect to its input, for a weight (in_channel, out_channel / group, ...)."""
    require_choice("mode", mode, (1,))
    require_choice("data_format", data_format, ("NCDHW",))
    if group < 1 or out_channel % group:
        raise ValueError(f"{out_channel} channels do not split into {group} groups. Pass a divisor.")
    require_shape("weight", weight, (in_channel, out_channel // group, *per_axis("kernel_size", kernel_size, 3)))
    return transposed_convolution(3, dout, weight, bias, padding=pad, groups=group, **sliding)
