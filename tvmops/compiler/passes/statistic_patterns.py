"""The ways in which programs spell a mean and a variance. Each has one value for each row, in any shape.

The pattern called `name` names its reduction `name_rows`. That has the shape of the rows, with their axes kept.
"""

from __future__ import annotations

import math

from ... import prims
from ...ir.graph import Node
from ...library.composites.norms import VARIANCE
from .patterns import Names, Number, OneOf, Op, Pattern, PerRow, Provided, Reshaped, Rounded, in_any_shape


def square_of(x: Pattern) -> Pattern:
    return Rounded(OneOf(Op(prims.mul, x, x), Op(prims.power, x, Number(2))))


def _is_nearest_to(constant: Node, value: float) -> bool:
    return constant.attrs == prims.constant(value, constant.dtype).attrs


def mean_of(x: Pattern, name: str) -> Pattern:
    rows, factor = f"{name}_rows", f"{name}_factor"

    def count(names: Names) -> int:
        return names[rows].inputs[0].size // names[rows].size

    operands = in_any_shape(prims.reduce_sum, x, name=rows), Number(name=factor)
    divided = Provided(Op(prims.div, *operands), lambda names: _is_nearest_to(names[factor], count(names)))
    scaled = Provided(Op(prims.mul, *operands), lambda names: _is_nearest_to(names[factor], 1 / count(names)))
    # In float64 a second sum, of scaled terms, stands by for an overflow.
    spare = Op(prims.div, Op(prims.reduce_sum, Op(prims.mul, x, Number())), Number())
    is_finite = Op(prims.less, Op(prims.absolute, divided), Number(math.inf))
    return Reshaped(OneOf(divided, scaled, Op(prims.select, is_finite, divided, spare)), name)


def deviation_of(x: Pattern, mean: str) -> Pattern:
    return Rounded(Op(prims.sub, x, PerRow(mean_of(Rounded(x), mean), f"{mean}_rows")))


def variance_of(x: Pattern, name: str) -> Pattern:
    """The biased one."""
    wide, mean = Rounded(x), f"{name}_mean"
    from_deviations = mean_of(square_of(deviation_of(x, mean)), name)
    from_powers = in_any_shape(prims.sub, mean_of(square_of(wide), name), Reshaped(square_of(mean_of(wide, mean))))
    clamped = in_any_shape(prims.maximum, from_powers, Number(0))
    return OneOf(from_deviations, from_powers, clamped, _library_variance(wide, name))


def _library_variance(x: Pattern, name: str) -> Pattern:
    """As `np.var` and `ops.var` leave it. The second corrects it by a ratio, and rescales float64 against overflow."""
    count, divisor = f"{name}_count", f"{name}_divisor"
    peak, number = Op(prims.reduce_max, Op(prims.absolute, x), name=f"{name}_peak_rows"), Number()
    if_small = Op(prims.select, Op(prims.less, peak, number), number, number)
    scale = Op(prims.select, Op(prims.less, number, peak), number, if_small, name=f"{name}_scale")

    def of(operand: Pattern) -> Pattern:
        biased = in_any_shape(VARIANCE, operand, name=f"{name}_rows")
        corrected = in_any_shape(prims.div, Op(prims.mul, biased, Number(name=count)), Number(name=divisor))
        return OneOf(biased, Provided(corrected, lambda names: names[count].attrs == names[divisor].attrs))

    return OneOf(of(x), in_any_shape(prims.div, Op(prims.div, of(Op(prims.mul, x, scale)), scale), scale))
