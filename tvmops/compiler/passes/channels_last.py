"""A convolution with constant weights as a contraction over an image whose channels come last."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...ir.sizes import span
from ...library.products import for_summing
from ...prims import Window
from .narrow_weights import will_be_narrow
from .quantised import dequantised
from .rewriting import Options
from .winograd_form import suits_winograd, with_winograd_form

_FEWEST_OUTPUTS = 4  # for each group; with fewer, vectors are better off along the rows of the image
_FEWEST_CHANNELS = 8  # for each test of where a pixel is; with fewer, padding is stored, and a row of taps is one run


def suits_channels_last(convolution: Node) -> bool:
    (x, weights), groups = convolution.inputs, convolution.attrs[2]
    has_codes = convolution.dtype is dtypes.int32 and dequantised(weights) is not None
    if not ((convolution.dtype.is_float or has_codes) and x.size and convolution.size):
        return False
    outputs = weights.shape[0] // groups
    return outputs >= _FEWEST_OUTPUTS or (outputs == weights.shape[1] == 1 and groups >= _FEWEST_CHANNELS)


def convolved(convolution: Node, image: Node, is_stored: bool, options: Options) -> Node:
    """(N, ..., O) for an `image` of (N, ..., C), which `is_stored` in that order or is a transposed view."""
    (windows, padding, groups), weights = convolution.attrs, convolution.inputs[1]
    rank, (outputs, channels, *sizes) = len(windows), weights.shape
    image, weights = for_summing(image, weights)
    widths = [(0, 0, 0), *((max(before, 0), max(after, 0), 0) for before, after in padding), (0, 0, 0)]
    if any(map(any, widths)) and groups * channels < _FEWEST_CHANNELS:
        image = prims.pad(image, widths)
    else:
        image = prims.bordered(image if is_stored and image.prim is not prims.cast else prims.copy(image), widths)
    crops = [(0, 0), *padding, (0, 0)]
    image = prims.strided_slice(image, [span(max(-a, 0), n - max(-b, 0)) for (a, b), n in zip(crops, image.shape)])

    # As (N, windows..., groups, 1, taps..., C / groups).
    taps = prims.windows(image, [*windows, Window(1)])
    taps = prims.reshape(taps, (*taps.shape[:-2], groups, 1, channels))
    first = 1 + 2 * rank
    taps = prims.transpose(taps, (0, *range(2, first, 2), first, first + 1, *range(1, first, 2), first + 2))

    if outputs == groups:  # vectors run across the groups
        weights = prims.copy(prims.transpose(weights, (1, *range(2, 2 + rank), 0)))
        weights = prims.transpose(weights, (1 + rank, *range(1, 1 + rank), 0))
    else:
        weights = prims.transpose(weights, (0, *range(2, 2 + rank), 1))
    weights = prims.reshape(weights, (groups, outputs // groups, *sizes, channels))
    if options.cpu and suits_winograd(convolution, options.cpu) and not will_be_narrow(weights, options):
        weights = with_winograd_form(weights, options.cpu)
    weights = prims.reshape(weights, (*[1] * (1 + rank), *weights.shape))
    sums = prims.contract(taps, weights, range(3 + rank, taps.ndim))
    return prims.cast(prims.reshape(sums, (*sums.shape[: 1 + rank], outputs)), convolution.dtype)
