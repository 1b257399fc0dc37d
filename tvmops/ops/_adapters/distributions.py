"""Further distributions. Each op's first argument is the generator's state, which its binding supplies."""

from __future__ import annotations

from ... import prims
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node, Shape
from ...library import distributions as library
from ...library import random
from ...library.activation import softmax
from ...library.checks import Ints, Value, as_tuple, require_at_least, require_least_rank
from ...library.gathering import gather, padded
from ...library.joining import stack
from ...library.operands import converted
from ...library.selection import require_mask, unravelled
from ...library.state import write


def _around(shape: Ints, *parameters: Value) -> tuple[Shape, list[Node]]:
    """The shape broadcast with the parameters, and those in float64."""
    require_at_least("shape", shape, 0)
    wide = [converted(each, dtypes.float64) for each in parameters]
    return prims.broadcast_shapes(as_tuple(shape), *(each.shape for each in wide)), wide


def laplace(state: Node, shape: Ints, mean: Value, lambda_param: Value) -> Node:
    """Laplace's distribution in float32. `mean` and the scale `lambda_param` broadcast with `shape`."""
    whole, (centre, scale) = _around(shape, mean, lambda_param)
    return prims.cast(library.laplace(state, whole) * scale + centre, dtypes.float32)


def standard_laplace(state: Node, shape: Ints) -> Node:
    """Laplace's distribution with mean 0 and scale 1, in float32."""
    return laplace(state, shape, 0, 1)


def gamma(state: Node, shape: Ints, alpha: Value, beta: Value) -> Node:
    """The gamma distribution in float32. Its shape `alpha` and its rate `beta` broadcast with `shape`."""
    whole, (form, rate) = _around(shape, alpha, beta)
    return prims.cast(library.gamma(state, whole, form) / rate, dtypes.float32)


def random_gamma(state: Node, shape: Ints, alpha: Node) -> Node:
    """`shape` draws from the gamma distribution of each of `alpha`, whose axes come last."""
    return prims.cast(library.gamma(state, (*as_tuple(shape), *alpha.shape), alpha), alpha.dtype)


def poisson(state: Node, shape: Ints, mean: Value) -> Node:
    """Poisson's distribution in int32. `mean` broadcasts with `shape`."""
    whole, (rate,) = _around(shape, mean)
    return prims.cast(library.poisson(state, whole, rate), dtypes.int32)


def random_poisson(state: Node, shape: Ints, rate: Node, *, dtype: DType = dtypes.float32) -> Node:
    """`shape` draws from Poisson's distribution of each of `rate`, whose axes come last."""
    return prims.cast(library.poisson(state, (*as_tuple(shape), *rate.shape), rate), dtype)


def truncated_normal(state: Node, shape: Ints, dtype: DType = dtypes.float32) -> Node:
    """Standard normal, from -2 to 2."""
    return prims.cast(library.truncated_normal(state, as_tuple(shape), 2), dtype)


def cauchy_of_size(state: Node, size: Ints, median: float = 0.0, sigma: float = 1.0) -> Node:
    """Cauchy's distribution in float32."""
    return prims.cast(library.cauchy(state, as_tuple(size)) * sigma + median, dtypes.float32)


def cauchy(state: Node, input: Node, median: float = 0.0, sigma: float = 1.0) -> Node:
    """Cauchy's distribution, with the shape and dtype of this tensor."""
    return prims.cast(library.cauchy(state, input.shape) * sigma + median, input.dtype)


def log_normal(state: Node, input: Node, mean: float = 1.0, std: float = 2.0) -> Node:
    """Values whose logarithm is normal, with the shape and dtype of `input`."""
    return prims.cast(prims.exp(random.normal(state, input.shape, mean, std, dtypes.float64)), input.dtype)


def uniform(state: Node, input: Node, from_: Value = 0.0, to: Value = 1.0) -> Node:
    """Uniform from `from_` up to `to`, with the shape and dtype of this tensor."""
    return random.uniform(state, input.shape, from_, to, input.dtype)


def uniform_(state: Node, input: Node, from_: Value = 0.0, to: Value = 1.0) -> None:
    """Fills this tensor uniformly from `from_` up to `to`."""
    write(input, uniform(state, input, from_, to))


def normal_(state: Node, input: Node, mean: Value = 0.0, std: Value = 1.0) -> None:
    """Fills this tensor from a normal distribution."""
    write(input, random.normal(state, input.shape, mean, std, input.dtype))


def exponential_(state: Node, input: Node, lambd: float = 1.0) -> None:
    """Fills this tensor from the exponential distribution of rate `lambd`."""
    if not lambd > 0:
        raise ValueError(f"`lambd` is {lambd}. Pass a rate above 0.")
    write(input, library.exponential(state, input.shape) / lambd)


def bernoulli_(state: Node, input: Node, p: Value = 0.5) -> None:
    """Fills this tensor with 1 with probability `p`, and otherwise 0."""
    write(input, random.bernoulli(state, input, p))


def multinomial(state: Node, input: Node, num_samples: int, replacement: bool = True) -> Node:
    """For each row, `num_samples` int32 positions, each as likely as its weight."""
    return prims.cast(library.multinomial(state, input, num_samples, replacement), dtypes.int32)


def random_categorical(state: Node, logits: Node, num_sample: int, *, dtype: DType = dtypes.int64) -> Node:
    """For each row, `num_sample` positions, each as likely as its softmax."""
    return prims.cast(library.multinomial(state, softmax(logits, [logits.ndim - 1]), num_sample, True), dtype)


def weighted_choices(state: Node, x: Node, num_samples: int, dtype: DType = dtypes.int32) -> Node:
    """For each row, `num_samples` positions, each as likely as its weight."""
    return prims.cast(library.multinomial(state, x, num_samples, True), dtype)


def randperm(state: Node, n: int, *, dtype: DType = dtypes.int64) -> Node:
    """The numbers below `n`, in a random order."""
    require_at_least("n", n, 0)
    return prims.cast(library.permutation(state, n), dtype)


def padded_randperm(state: Node, n: int, max_length: int = 1, pad: int = -1, dtype: DType = dtypes.int32) -> Node:
    """The numbers below `n` in a random order, and then `pad` up to `max_length`."""
    require_at_least("max_length", max_length, n)
    return prims.pad(randperm(state, n, dtype=dtype), [(0, max_length - n, 0)], pad)


def shuffle(state: Node, x: Node) -> Node:
    """The slices along the first axis, in a random order."""
    return gather(x, library.permutation(state, x.shape[0]), 0) if x.ndim else x


def choice_with_mask(state: Node, input_x: Node, count: int = 256) -> tuple[Node, Node]:
    """The int32 coordinates of `count` different true elements, and which rows hold one, for when there are fewer."""
    require_mask(input_x)
    require_least_rank("input_x", input_x, 1)
    places, is_true = library.true_places(state, input_x, count)
    coordinates = prims.cast(stack(unravelled(places, input_x.shape), 1), dtypes.int32)
    return prims.select(padded(is_true, 1), coordinates, 0), is_true
