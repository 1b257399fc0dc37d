"""Rounding, signs and whole-number division."""

from ...library import rounding
from .._adapters import rounding as adapters
from .._adapting import promoting, spelled
from .._bind import both_forms, function, methods, operator, primitive

Floor, floor = both_forms("Floor", promoting(rounding.floor))
Ceil, ceil = both_forms("Ceil", promoting(rounding.ceil))
Trunc, trunc = both_forms("Trunc", promoting(rounding.trunc))
Rint = primitive("Rint", spelled(rounding.rint, "rint(input_x)"))
Round = primitive("Round", rounding.round)
Abs = primitive("Abs", promoting(rounding.absolute))
Sign = primitive("Sign", rounding.sign)
Heaviside, heaviside = both_forms("Heaviside", promoting(rounding.heaviside))
NextAfter, nextafter = both_forms("NextAfter", promoting(rounding.nextafter))
FloorDiv = primitive("FloorDiv", promoting(rounding.floor_div))
TruncateDiv, truncate_div = both_forms("TruncateDiv", promoting(spelled(rounding.truncate_div, "truncate_div(x, y)")))
FloorMod, remainder = both_forms("FloorMod", promoting(rounding.remainder))
Mod, fmod = both_forms("Mod", promoting(rounding.fmod))
TruncateMod = primitive("TruncateMod", promoting(rounding.fmod))
Gcd, gcd = both_forms("Gcd", promoting(rounding.gcd))
Lcm, lcm = both_forms("Lcm", promoting(rounding.lcm))

round = function(rounding.round)
frac = function(rounding.frac)
abs = absolute = function(promoting(rounding.absolute), "abs")
sign = sgn = function(rounding.sign)
copysign = function(adapters.copysign)
floor_divide = floor_div = floordiv = tensor_floordiv = function(promoting(rounding.floor_div), "floor_divide")
floor_mod = floormod = tensor_mod = remainder
truncate_mod = fmod

methods(floor, ceil, trunc, round, frac, abs, sign, copysign, heaviside, nextafter, floor_divide, remainder, fmod, gcd)
methods(lcm)
methods(absolute=abs, __abs__=abs, sgn=sign)
methods(__round__=lambda self, ndigits=None: round(self, ndigits or 0))
operator("floordiv", FloorDiv)
operator("mod", FloorMod)
