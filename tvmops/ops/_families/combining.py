"""Elementwise sums, blends, bounds and replacements."""

from ...library import arithmetic, combining
from .._bind import function, methods, primitive

AddN = primitive("AddN", combining.addn)
AccumulateNV2 = primitive("AccumulateNV2", combining.addn)
SquaredDifference = primitive("SquaredDifference", combining.squared_difference)
Addcmul = primitive("Addcmul", combining.addcmul)
Addcdiv = primitive("Addcdiv", combining.addcdiv)
Lerp = primitive("Lerp", combining.lerp)
DivNoNan = primitive("DivNoNan", combining.div_no_nan)
MulNoNan = primitive("MulNoNan", combining.mul_no_nan)
Xdivy = primitive("Xdivy", combining.xdivy)
Xlogy = primitive("Xlogy", combining.xlogy)
Fmax = primitive("Fmax", combining.fmax)
Fmin = primitive("Fmin", combining.fmin)
MaskedFill = primitive("MaskedFill", combining.masked_fill)
NanToNum = primitive("NanToNum", combining.nan_to_num, nan=None, posinf=None, neginf=None)

addn = accumulate_n = function(combining.addn)
addcmul = function(combining.addcmul)
addcdiv = function(combining.addcdiv)
lerp = function(combining.lerp)
xdivy = function(combining.xdivy)
xlogy = function(combining.xlogy)
fmax = function(combining.fmax)
fmin = function(combining.fmin)
clamp = clip = function(combining.clamp)
clip_by_value = function(combining.clip_by_value)
masked_fill = function(combining.masked_fill)
nan_to_num = function(combining.nan_to_num)
where = function(arithmetic.select, "where")

methods(addcmul, addcdiv, lerp, xdivy, xlogy, fmax, fmin, clamp, masked_fill, nan_to_num)
methods(clip=clamp)
methods(where=lambda self, condition, y: where(condition, self, y))
