"""Draws from further distributions. Each op's first argument is the generator's state, which it advances."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node, Shape
from .checks import require_at_least, require_rank
from .gathering import gather, gather_elements
from .generator import Generator
from .reduction import all_over
from .shape import ravel, without_axes
from .sorting import search_sorted
from .special import erfinv, lgamma

_WIDE = dtypes.float64
# All of an element's attempts at rejection sampling are made at once. They all fail once in 10^10 draws, or less often.
_GAMMA_ATTEMPTS, _POISSON_ATTEMPTS = 8, 18
_SMALL_RATE, _MOST_EVENTS = 10, 48  # below that rate the distribution is summed, up to this count


def _inside(generator: Generator) -> Node:
    """Uniform, and neither 0 nor 1."""
    return prims.maximum(generator.uniform(_WIDE), 2.0**-54)


def exponential(state: Node, shape: Shape) -> Node:
    """Like all here, it is standard, and in float64."""
    return -prims.log(_inside(Generator(state, shape)))


def laplace(state: Node, shape: Shape) -> Node:
    generator = Generator(state, shape)
    size = prims.log(_inside(generator))
    return prims.select(generator.chance(0.5), size, -size)


def cauchy(state: Node, shape: Shape) -> Node:
    return prims.tan((Generator(state, shape).uniform(_WIDE) - 0.5) * math.pi)


def truncated_normal(state: Node, shape: Shape, bound: float) -> Node:
    return erfinv((Generator(state, shape).uniform(_WIDE) * 2 - 1) * math.erf(bound / math.sqrt(2))) * math.sqrt(2)


def _first_accepted(values: Node, is_accepted: Node, otherwise: Node) -> Node:
    last = values.shape[0] - 1
    first = prims.reduce_min(prims.select(is_accepted, prims.iota(values.shape, 0), last), [0])
    return without_axes(gather_elements(prims.select(is_accepted, values, otherwise), 0, first), [0])


def gamma(state: Node, shape: Shape, alpha: Node) -> Node:
    """By Marsaglia and Tsang's method. `alpha` broadcasts to `shape`."""
    generator, alpha = Generator(state, (_GAMMA_ATTEMPTS, *shape)), prims.stop_gradient(prims.cast(alpha, _WIDE))
    mode, normal = prims.select(alpha < 1, alpha + 1, alpha) - 1 / 3, generator.normal(_WIDE)
    root = 1 + normal / prims.sqrt(mode * 9)
    cube = root * root * root
    is_accepted = prims.log(_inside(generator)) < normal * normal / 2 + mode * (1 - cube + prims.log(cube))
    shrunk = prims.select(alpha < 1, prims.power(_inside(generator), 1 / alpha), 1)
    return prims.select(alpha > 0, _first_accepted(mode * cube * shrunk, is_accepted, mode), math.nan)


def poisson(state: Node, shape: Shape, rate: Node) -> Node:
    """By Hörmann's transformed rejection, or for a small `rate` by inversion. `rate` broadcasts to `shape`."""
    generator, rate = Generator(state, (_POISSON_ATTEMPTS, *shape)), prims.stop_gradient(prims.cast(rate, _WIDE))
    centred, height = generator.uniform(_WIDE) - 0.5, _inside(generator)
    edge, b = 0.5 - prims.absolute(centred), prims.sqrt(rate) * 2.53 + 0.931
    a = b * 0.02483 - 0.059
    count = prims.floor((a * 2 / edge + b) * centred + rate + 0.43)
    hat = prims.log(height * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b))
    is_accepted = (count >= 0) & (hat <= count * prims.log(rate) - rate - lgamma(count + 1))
    share = without_axes(prims.slice_axis(generator.uniform(_WIDE), 0, range(1)), [0])
    few, chance = prims.constant(0, _WIDE), prims.exp(-rate)
    for events in range(1, _MOST_EVENTS):
        share -= chance
        few, chance = few + prims.cast(share >= 0, _WIDE), chance * rate / events
    drawn = prims.select(rate < _SMALL_RATE, few, _first_accepted(count, is_accepted, prims.floor(rate)))
    return prims.select(rate >= 0, drawn, math.nan)


def permutation(state: Node, count: int) -> Node:
    return prims.argsort(Generator(state, (count,)).uniform(_WIDE), 0)


def multinomial(state: Node, weights: Node, count: int, replacement: bool) -> Node:
    """`count` positions along the last axis, each as likely as its weight."""
    require_rank("input", weights, 1, 2)
    require_at_least("num_samples", count, 1)
    last, wide = weights.ndim - 1, prims.stop_gradient(prims.cast(weights, _WIDE))
    if (needed := 1 if replacement else count) > weights.shape[-1]:
        raise ValueError(f"cannot draw {count} from {weights.shape[-1]} weights. Draw fewer, or with replacement.")
    is_enough = prims.reduce_sum(prims.cast(wide > 0, dtypes.int64), [last]) >= needed
    message = f"a weight is negative or not finite, or fewer than {needed} of a row are above 0. Pass probabilities."
    wide = prims.verified(wide, all_over((wide >= 0) & (wide < math.inf), [last]) & is_enough, message)
    if not replacement:
        return prims.argsort(wide / exponential(state, wide.shape), last, True, count)
    running = prims.scan(wide, last, "add")
    shares = Generator(state, (*wide.shape[:-1], count)).uniform(_WIDE)
    return search_sorted(running, shares * prims.reduce_max(running, [last]), right=True)


def true_places(state: Node, mask: Node, count: int) -> tuple[Node, Node]:
    """`count` different positions in the flattened `mask`, its true ones first, and whether each is such a one."""
    require_at_least("count", count, 1)
    flat = prims.pad(ravel(mask), [(0, max(count - mask.size, 0), 0)], False)
    chosen = prims.argsort(prims.select(flat, Generator(state, flat.shape).uniform(_WIDE), 2), 0, False, count)
    return chosen, gather(flat, chosen, 0)
