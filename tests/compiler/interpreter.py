"""Computes a graph with NumPy, so that tests of passes compile nothing.

Composites have definitions of their own here, which go by the attributes and never by the decomposition.
"""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tvmops.ir import dtypes
from tvmops.ir.graph import Graph, TupleNode

AS_IN_NUMPY = "add abs sqrt exp log log1p tanh sin cos maximum minimum equal less less_equal real imag copy copysign"
POINTWISE = {
    **{name: getattr(np, name) for name in AS_IN_NUMPY.split()},
    **dict.fromkeys(("stop_gradient", "alias", "custom_gradient", "cast"), lambda x, *_: x),
    **{"sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative, "pow": np.power},
    **{"and": np.logical_and, "or": np.logical_or, "not": np.logical_not, "select": np.where},
    "exp_nonpositive": lambda x: np.exp(np.where(x > 0, np.nan, x)),
    "floor_div": np.floor_divide,
    "complex": lambda x, y: x + 1j * y,
    "rint": np.rint,
    "fma": lambda x, y, z: x * y + z,
}


def _wide(x):
    return x.astype(np.float32) if x.dtype.itemsize == 2 else x


def _constant(node):
    (word,) = node.attrs
    return np.full(node.shape, dtypes.float_from_word(word, node.dtype) if node.dtype.is_float else word)


def _slice(node, x):
    return x[np.ix_(*(start + step * np.arange(count) for (start, step), count in zip(node.attrs, node.shape)))]


def _pad(node, x, value):
    result = np.full(node.shape, value)
    result[tuple(slice(low, size - high, gap + 1) for size, (low, high, gap) in zip(node.shape, node.attrs))] = x
    return result


def _scatter(node, x, updates, *indices):
    axes, combiner, window = node.attrs
    if indices:
        assert axes == (None, *range(x.ndim - 1)) and combiner == "update"
        return np.where(np.indices(x.shape)[0] == indices[0], updates, x)
    assert axes == tuple(range(x.ndim)) and combiner == "update"
    result = x.copy()
    result[np.ix_(*window)] = updates
    return result


def _loop(node, count, *operands):
    (body,) = node.attrs
    trips, goes, carried = np.int64(0), True, operands[: len(body.outputs) - 1]
    while goes and trips < count:
        goes, *carried = interpreted(body, [trips, *carried, *operands[len(carried) :]])[: len(body.outputs)]
        trips += 1
    return trips, *carried


def _repeat(node, *operands):
    (body,) = node.attrs
    assigned, goes = node.prim.assigned(body), operands[0]
    while goes:
        operands = interpreted(body, operands)
        goes = 0 in assigned and operands[0]
    return [operands[at] for at in assigned]


def _gather(node, x, *indices):
    places, remaining = np.indices(node.shape, sparse=True), iter(indices)
    return np.broadcast_to(
        x[tuple(next(remaining) if axis is None else places[axis] for axis in node.attrs)], node.shape
    )


def _taps(x, windows, padding=(), outside=0):
    """As (..., windows..., taps...)."""
    x = np.pad(x, [(0, 0)] * (x.ndim - len(padding)) + list(padding), constant_values=outside)
    view = sliding_window_view(x, [each.reach for each in windows], tuple(range(-len(windows), 0)))
    steps = [each.stride for each in windows] + [each.dilation for each in windows]
    return view[(..., *(slice(None, None, step) for step in steps))]


def _windows(node, x):
    rank = len(node.attrs)
    lead = x.ndim - rank
    order = [axis for at in range(lead, lead + rank) for axis in (at + rank, at)]
    return _taps(x, node.attrs).transpose([*range(lead), *order])


def _panels(node, x):
    in_groups = x.reshape(*x.shape[:3], -1, node.attrs[1])
    return in_groups.transpose(0, 2, 4, 1, 3).reshape(*node.shape[:2], -1)[..., : node.shape[2]]


PRIMITIVES = {
    "constant": _constant,
    "unset": lambda node: np.full(node.shape, np.nan),
    "iota": lambda node: np.indices(node.shape)[node.attrs],
    "reshape": lambda node, x: x.reshape(node.shape),
    "broadcast": lambda node, x: np.broadcast_to(x, node.shape),
    "transpose": lambda node, x: x.transpose(node.attrs),
    "slice": _slice,
    "pad": _pad,
    "bordered": _pad,
    "panels": _panels,
    "with_winograd_form": lambda node, weights, _: weights,
    "gather": _gather,
    "windows": _windows,
    "scatter": _scatter,
    "piecewise": lambda node, *pieces: np.concatenate(pieces, *node.attrs),
    "reduce_sum": lambda node, x: x.sum(node.attrs, keepdims=True),
    "reduce_max": lambda node, x: x.max(node.attrs, keepdims=True),
    "contract": lambda node, a, b: (_wide(a) * _wide(b)).sum(node.attrs, keepdims=True),
    "nested": lambda node, *operands: interpreted(node.attrs[0], operands)[0],
    "loop": _loop,
    "branch": lambda node, condition, *operands: interpreted(node.attrs[not condition], operands)[: len(node.types)],
    "repeat": _repeat,
    "result": lambda node, several: several[node.attrs[0]],
}


def _log_softmax(x, axes, keeps_tiny=False):
    return x - np.logaddexp.reduce(x, axes, keepdims=True) if len(axes) == 1 else np.log(_softmax(x, axes))


def _softmax(x, axes, allows_empty=False):
    weights = np.exp(x - x.max(axes, keepdims=True))
    result = weights / weights.sum(axes, keepdims=True)
    return np.nan_to_num(result) if allows_empty else result


def _mean_variance_norm(x, axes, epsilon, in_one_pass):
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon), mean, variance


def _rms_norm(x, axes, epsilon):
    root = np.sqrt(np.mean(x**2, axes, keepdims=True) + epsilon)
    return x / root, 1 / root


def _attention(operands, scale, keys_are_rows, roles, allows_empty, hidden=-np.inf, has_totals=False, zeroes=False):
    query, key, value, *masks = operands
    scores = query @ (key.swapaxes(-1, -2) if keys_are_rows else key) * scale
    for role, mask in zip(roles, masks, strict=True):
        scores = scores + mask if role == "add" else np.where(mask == (role == "hide"), hidden, scores)
    weights = _softmax(scores, -1, allows_empty or zeroes)
    shift = np.nan_to_num(scores.max(-1, keepdims=True), neginf=0 if allows_empty else -np.inf)
    return weights @ value, weights, *(shift, np.exp(scores - shift).sum(-1, keepdims=True)) * has_totals


def _convolution(operands, windows, padding, groups):
    rank, pairs = len(windows), zip(np.split(operands[0], groups, 1), np.split(operands[1], groups))
    summed = [1, *range(2 + rank, 2 + 2 * rank)], range(1, 2 + rank)
    return np.moveaxis(
        np.concatenate([np.tensordot(_taps(x, windows, padding), w, summed) for x, w in pairs], -1), -1, 1
    )


def _average_pool(x, windows, padding, ceil_mode, count_padding, divisor):
    assert not (ceil_mode or count_padding or divisor)
    return np.nanmean(_taps(x, windows, padding, np.nan), tuple(range(-len(windows), 0)))


def _max_pool(x, windows, padding, ceil_mode):
    assert not ceil_mode
    return _taps(x, windows, padding, -np.inf).max(tuple(range(-len(windows), 0)))


def _of_one(function):
    return lambda operands, *attrs: function(*operands, *attrs)


COMPOSITES = {
    "concatenate": np.concatenate,
    "softmax": _of_one(_softmax),
    "log_softmax": _of_one(_log_softmax),
    "variance": _of_one(lambda x, axes, in_one_pass: x.var(axes, keepdims=True)),
    "mean_variance_norm": _of_one(_mean_variance_norm),
    "rms_norm": _of_one(_rms_norm),
    "max_pool": _of_one(_max_pool),
    "average_pool": _of_one(_average_pool),
    "batch_norm": lambda operands, epsilon: (operands[0] - operands[1]) / np.sqrt(operands[2] + epsilon),
    "attention": _attention,
    "convolution": _convolution,
}


def _value(node, operands):
    name = node.prim.name
    if name in COMPOSITES:
        widened = [x.astype(np.float64) if x.dtype.kind in "fV" else x for x in operands]
        return COMPOSITES[name](widened, *(attr for attr in node.attrs if not isinstance(attr, Graph)))
    return POINTWISE[name](*operands) if name in POINTWISE else PRIMITIVES[name](node, *operands)


def _stored(value, of):
    assert np.shape(value) == of.shape
    return np.asarray(value).astype(dtypes.to_numpy(of.dtype), order="C")  # the order of a sum follows the layout


def interpreted(graph, arrays):
    """The outputs, and then what each input holds afterwards."""
    values = dict(zip(graph.inputs, arrays, strict=True))
    with np.errstate(all="ignore"):
        for node in graph.nodes:
            value = _value(node, [values[operand] for operand in node.inputs])
            values[node] = [*map(_stored, value, node.types)] if isinstance(node, TupleNode) else _stored(value, node)
    assigned = dict(graph.writes)
    return [values[node] for node in (*graph.outputs, *(assigned.get(x, x) for x in graph.inputs))]


def arrays_for(graph, seed=0):
    normal = functools.partial(np.random.default_rng(seed).normal, 0, 1)

    def drawn(node):
        if node.dtype is dtypes.bool_:
            return normal(node.shape) > 0
        return normal(node.shape) + 1j * normal(node.shape) if node.dtype.is_complex else normal(node.shape)

    return [_stored(drawn(node), node) for node in graph.inputs]
