"""Powers, logarithms, and trigonometric, hyperbolic and special functions."""

from ...library import elementary, special
from .._adapters import elementary as adapters
from .._adapting import floating
from .._bind import REQUIRED, both_forms, function, grad_primitive, methods, operator, primitive
from .._promotion import in_float

Pow = primitive("Pow", adapters.pow)
Reciprocal, reciprocal = both_forms("Reciprocal", floating(elementary.reciprocal))
Inv = primitive("Inv", adapters.inv)
Rsqrt, rsqrt = both_forms("Rsqrt", floating(elementary.rsqrt))
Hypot, hypot = both_forms("Hypot", floating(elementary.hypot))
Expm1, expm1 = both_forms("Expm1", floating(elementary.expm1))
Log1p, log1p = both_forms("Log1p", floating(elementary.log1p))
Sin, sin = both_forms("Sin", floating(elementary.sin))
Cos, cos = both_forms("Cos", floating(elementary.cos))
Tan, tan = both_forms("Tan", floating(elementary.tan))
Asin, asin = both_forms("Asin", floating(elementary.asin))
ACos, acos = both_forms("ACos", floating(elementary.acos))
Atan, atan = both_forms("Atan", floating(elementary.atan))
Atan2, atan2 = both_forms("Atan2", floating(elementary.atan2))
Sinh, sinh = both_forms("Sinh", in_float(elementary.sinh))
Cosh, cosh = both_forms("Cosh", in_float(elementary.cosh))
Asinh, asinh = both_forms("Asinh", in_float(elementary.asinh))
Acosh, acosh = both_forms("Acosh", in_float(elementary.acosh))
Atanh, atanh = both_forms("Atanh", in_float(elementary.atanh))
Erfc, erfc = both_forms("Erfc", floating(special.erfc))
Erfinv, erfinv = both_forms("Erfinv", in_float(special.erfinv))
Lgamma, lgamma = both_forms("Lgamma", in_float(special.lgamma))
Digamma = primitive("Digamma", adapters.digamma)
Polygamma = primitive("Polygamma", adapters.polygamma)
Mvlgamma, mvlgamma = both_forms("Mvlgamma", in_float(special.mvlgamma), p=REQUIRED)
Logit = primitive("Logit", special.logit, eps=-1.0)
LogitGrad = grad_primitive("LogitGrad", in_float(special.logit_grad), eps=-1.0)
Sinc, sinc = both_forms("Sinc", in_float(special.sinc))

pow = pows = tensor_pow = function(adapters.pow)
float_power = function(adapters.float_power)
inv = function(adapters.inv)
exp2 = function(floating(elementary.exp2))
tensor_expm1 = expm1
ldexp = function(floating(elementary.ldexp))
log2 = function(floating(elementary.log2))
log10 = function(floating(elementary.log10))
logaddexp = function(floating(elementary.logaddexp))
logaddexp2 = function(floating(elementary.logaddexp2))
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
deg2rad = function(in_float(elementary.deg2rad))
rad2deg = function(in_float(elementary.rad2deg))
arcsinh = asinh
arccosh = acosh
arctanh = atanh
digamma = function(adapters.digamma)
polygamma = function(adapters.polygamma)
logit = function(special.logit)

methods(pow, float_power, reciprocal, inv, rsqrt, hypot, exp2, expm1, ldexp, log2, log10, log1p, logaddexp, logaddexp2)
methods(sin, cos, tan, asin, acos, atan, atan2, deg2rad, rad2deg, sinh, cosh, asinh, acosh, atanh, erfc, erfinv)
methods(lgamma, digamma, mvlgamma, logit, sinc)
methods(arcsin=asin, arccos=acos, arctan=atan, arctan2=atan2, arcsinh=asinh, arccosh=acosh, arctanh=atanh)
operator("pow", Pow)
