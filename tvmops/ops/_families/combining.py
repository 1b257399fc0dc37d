"""Elementwise sums, blends, bounds and replacements."""

from ...library import combining
from .._adapters import combining as adapters
from .._adapters.arithmetic import select
from .._adapting import floating, promoting, promoting_tensors
from .._bind import both_forms, function, methods, primitive

AddN = primitive("AddN", combining.addn)
AccumulateNV2 = primitive("AccumulateNV2", combining.addn)
SquaredDifference = primitive("SquaredDifference", adapters.squared_difference)
Addcmul, addcmul = both_forms("Addcmul", promoting_tensors(combining.addcmul))
Addcdiv, addcdiv = both_forms("Addcdiv", promoting_tensors(combining.addcdiv))
Lerp = primitive("Lerp", adapters.lerp)
DivNoNan = primitive("DivNoNan", adapters.div_no_nan)
MulNoNan = primitive("MulNoNan", adapters.mul_no_nan)
Xdivy = primitive("Xdivy", adapters.xdivy)
Xlogy, xlogy = both_forms("Xlogy", floating(combining.xlogy))
Fmax, fmax = both_forms("Fmax", promoting(combining.fmax))
Fmin, fmin = both_forms("Fmin", promoting(combining.fmin))
MaskedFill = primitive("MaskedFill", adapters.masked_fill)
NanToNum = primitive("NanToNum", combining.nan_to_num, nan=None, posinf=None, neginf=None)

addn = accumulate_n = function(combining.addn)
lerp = function(adapters.lerp)
xdivy = function(adapters.xdivy)
clamp = clip = function(adapters.clamp)
clip_by_value = function(adapters.clip_by_value)
masked_fill = function(adapters.masked_fill)
nan_to_num = function(combining.nan_to_num)
where = function(select, "where")

methods(addcmul, addcdiv, lerp, xdivy, xlogy, fmax, fmin, clamp, masked_fill, nan_to_num)
methods(clip=clamp)
methods(where=lambda self, condition, y: where(condition, self, y))
