"""Products, convolution, pooling and the norms. The big ones stay whole, as the library's composites."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from ... import prims
from ...ir import dtypes
from ...ir.graph import Node
from ...library import channel_norms, convolution, normalization, products, shape
from ...library.adaptive_pooling import Bins
from ...library.composites.convolution import Geometry, convolve, weight_gradient
from ...library.composites.norms import standardized
from ...library.composites.pooling import Pool
from ...prims import Window
from .pointwise import scaled
from .table import Call, direct, rule, widened

Ints = Sequence[int]
Optional = Node | None


def _plus(call: Call, product: Node, term: Node, beta: Any, alpha: Any) -> Node:
    """With a `beta` of 0, NaN in the term does not count."""
    return scaled(call, product, alpha) + scaled(call, term, beta) if beta else scaled(call, product, alpha)


@rule("addmm.default baddbmm.default")
def _addmm(call: Call, term: Node, a: Node, b: Node, beta: Any, alpha: Any) -> Node:
    return _plus(call, prims.matmul(call.operand(a), call.operand(b)), term, beta, alpha)


@rule("addbmm")
def _addbmm(call: Call, term: Node, a: Node, b: Node, beta: Any, alpha: Any) -> Node:
    product = prims.contract(shape.expand_dims(call.operand(a), 3), shape.expand_dims(call.operand(b), 1), [0, 2])
    return _plus(call, shape.without_axes(product, [0, 2]), term, beta, alpha)


def _trilinear(*args: Any) -> Node:
    """A product of three tensors with new axes, summed along some: `bilinear` and its gradients."""
    a, b, c = (functools.reduce(shape.expand_dims, sorted(new), x) for x, new in zip(args[:3], args[3:6]))
    summed = args[6]
    early = [axis for axis in summed if c.shape[axis] == 1]
    return shape.without_axes(prims.contract(prims.contract(a, b, early), c, summed), summed)


def _each(values: Ints, rank: int) -> Ints:
    """One number may stand for all spatial axes."""
    return list(values) * rank if len(values) == 1 else values


def _windows(rank: int, sizes: Ints, strides: Ints, dilations: Ints) -> list[Window]:
    return list(map(Window, _each(sizes, rank), _each(strides or sizes, rank), _each(dilations, rank)))


def _both_sides(padding: Ints, rank: int) -> list[tuple[int, int]]:
    return [(width, width) for width in _each(padding, rank)]


def _geometry(weight: Node, strides: Ints, padding: Ints, dilations: Ints, groups: int) -> Geometry:
    rank = weight.ndim - 2
    return Geometry(_windows(rank, weight.shape[2:], strides, dilations), _both_sides(padding, rank), groups)


def _convolution(x: Node, weight: Node, bias: Optional, *settings: Any) -> Node:
    strides, padding, dilations, is_transposed, extra, groups = settings
    geometry = _geometry(weight, strides, padding, dilations, groups)
    if not is_transposed:
        return convolution.convolution(x, weight, bias, geometry)
    least = map(convolution.transposed_length, x.shape[2:], geometry.windows, geometry.padding)
    lengths = tuple(length + more for length, more in zip(least, _each(extra, x.ndim - 2)))
    return convolution.transposed_convolution(x, weight, bias, geometry, lengths)


def _convolution_backward(dy: Node, x: Node, weight: Node, _: object, *settings: Any) -> list[Optional]:
    strides, padding, dilations, is_transposed, _, groups, wanted = settings
    geometry = _geometry(weight, strides, padding, dilations, groups)
    if is_transposed:
        dx, dw = convolve(dy, weight, geometry), weight_gradient(x, dy, geometry)
    else:
        dx = convolution.transposed_convolution(dy, weight, None, geometry, x.shape[2:])
        dw = weight_gradient(dy, x, geometry)
    gradients = dx, dw, channel_norms.Channels(dy).total(dy)
    return [gradient if is_wanted else None for gradient, is_wanted in zip(gradients, wanted)]


def _pool(rank: int, x: Node, sizes: Ints, strides: Ints, padding: Ints, dilations: Ints, ceil_mode: bool) -> Pool:
    return Pool(x.shape, _windows(rank, sizes, strides, dilations), _both_sides(padding, rank), ceil_mode)


def _max_pool(rank: int, x: Node, *settings: Any) -> tuple[Node, Node]:
    pool = _pool(rank, x, *settings)
    return pool.max(x), pool.argmax(x)


def _max_pool_backward(rank: int, dy: Node, x: Node, *settings: Any) -> Node:
    return _pool(rank, x, *settings[:-1]).unpool(dy, settings[-1])


def _average_pool(rank: int, dy: Optional, x: Node, sizes: Ints, strides: Ints, padding: Ints, *rest: Any) -> Node:
    """With `dy`, its gradient."""
    ceil_mode, counts_padding, divisor = rest
    pool, how = _pool(rank, x, sizes, strides, padding, [1], ceil_mode), (counts_padding, divisor or 0)
    return pool.average(x, *how) if dy is None else pool.average_gradient(dy, *how)


def _adaptive_average_backward(rank: int, dy: Node, x: Node) -> Node:
    return Bins(x.shape, dy.shape[-rank:]).spread(dy)


def _adaptive_max_backward(rank: int, dy: Node, x: Node, positions: Node) -> Node:
    dy, positions, flat = (shape.flatten(each, -rank, -1) for each in (dy, positions, x))
    return prims.reshape(prims.scattered_sum(flat.shape, prims.along_axis(positions, dy.ndim - 1), dy), x.shape)


for _rank in 2, 3:
    direct(
        {
            f"max_pool{_rank}d_with_indices": functools.partial(_max_pool, _rank),
            f"max_pool{_rank}d_with_indices_backward": functools.partial(_max_pool_backward, _rank),
            f"avg_pool{_rank}d": functools.partial(_average_pool, _rank, None),
            f"avg_pool{_rank}d_backward": functools.partial(_average_pool, _rank),
            f"_adaptive_avg_pool{_rank}d": lambda x, counts: Bins(x.shape, counts).mean(x),
            f"_adaptive_avg_pool{_rank}d_backward": functools.partial(_adaptive_average_backward, _rank),
            f"adaptive_max_pool{_rank}d": lambda x, counts: Bins(x.shape, counts).max(x),
            f"adaptive_max_pool{_rank}d_backward": functools.partial(_adaptive_max_backward, _rank),
        }
    )


def _inverse_deviation(variance: Node, epsilon: float) -> Node:
    return 1 / prims.sqrt(variance + epsilon)


def _layer_norm(x: Node, sizes: Ints, weight: Optional, bias: Optional, epsilon: float) -> Sequence[Node]:
    y, mean, variance = normalization.layer_norm(x, range(x.ndim - len(sizes), x.ndim), weight, bias, epsilon)
    return y, mean, _inverse_deviation(variance, epsilon)


def _group_norm(x: Node, weight: Optional, bias: Optional, *settings: Any) -> Sequence[Node]:
    batch, count, area, groups, epsilon = settings
    channels = channel_norms.Channels(x)
    grouped = prims.reshape(prims.cast(x, channels.dtype), (batch, groups, count // groups, area))
    values, mean, variance = standardized(grouped, (2, 3), epsilon)
    statistics = (prims.reshape(each, (batch, groups)) for each in (mean, _inverse_deviation(variance, epsilon)))
    return channels.affine(prims.reshape(values, x.shape), weight, bias), *statistics


def _batch_norm(x: Node, weight: Optional, bias: Optional, mean: Any, variance: Any, *settings: Any) -> Sequence[Any]:
    """The result, the statistics that its gradient needs, and the running ones afterwards."""
    is_training, momentum, epsilon = settings
    if not is_training:
        y = channel_norms.batch_norm(x, 1, weight, bias, (mean, variance), None, epsilon)[0]
        return y, None, None, mean, variance
    y, *seen = channel_norms.batch_norm(x, 1, weight, bias, (None, None), 0, epsilon)
    seen_mean, seen_variance = map(shape.ravel, seen)
    count = x.size // x.shape[1]

    def moved(old: Optional, new: Node) -> Optional:
        dtype = widened(x.dtype if old is None else old.dtype)
        return old if old is None else prims.cast(old, dtype) * (1 - momentum) + prims.cast(new, dtype) * momentum

    unbiased = seen_variance * count / prims.constant(count - 1, dtypes.float64)
    return y, seen_mean, _inverse_deviation(seen_variance, epsilon), moved(mean, seen_mean), moved(variance, unbiased)


direct(
    {
        "mm.default bmm.default mv dot": products.matmul,
        "_trilinear": _trilinear,
        "convolution": _convolution,
        "convolution_backward": _convolution_backward,
        "native_layer_norm": _layer_norm,
        "native_group_norm": _group_norm,
        "_native_batch_norm_legit_functional": _batch_norm,
        "_native_batch_norm_legit_no_training": lambda *args: _batch_norm(*args[:5], False, *args[5:])[:3],
        "_native_batch_norm_legit.no_stats": lambda *args: _batch_norm(*args[:3], None, None, *args[3:])[:3],
    }
)
