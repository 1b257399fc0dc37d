import functools
import operator

import numpy as np
from scipy import special

from tests.op_table.row import (
    ALL,
    BINARY,
    FLOATS,
    INTEGERS,
    NO_BROADCAST,
    NUMBERS,
    POSITIVE,
    UNARY,
    Error,
    Row,
    Sample,
    T,
    to_float,
)

ONE = UNARY[:1]
TWO = BINARY[:1]
REAL = (*FLOATS, "int32")
BITS = (*INTEGERS, "bool")
WITHIN_ONE = [Sample(T(5, 37, low=-0.95, high=0.95))]
POSITIVE_SECOND = [Sample(T(5, 37), T(37, low=1, high=4))]
DIVISIONS = [Sample(T(5, 37, low=-40, high=40), T(37, low=3, high=9))]
NEGATIVE_DIVISORS = Sample(T(5, 37, low=-40, high=40), T(37, low=-9, high=-3))
WIDE = [Sample(T(5, 37, low=-99, high=99), T(37, low=-99, high=99))]
SMALL = [Sample(T(5, 37, low=-11, high=11), T(37, low=-11, high=11))]
SHIFTS = [Sample(T(5, 37, low=-99, high=99), T(37, low=0, high=8))]
ODD_VALUES = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1.5, -2], np.float32)
WITH_ODD_VALUES = [*ONE, Sample(ODD_VALUES)]
ZEROS = np.array([0, 1, 0, 1, 1] * 7, bool)
NOT_INTEGERS = Error(TypeError, "Int32 is not supported", Sample(T(2)), "int32")
NOT_FLOATS = Error(TypeError, "Float32 is not supported", Sample(T(2), T(2)), "float32")


def named(primitive, *functions):
    """The names of a primitive, and of functions that are also methods."""
    return " ".join([primitive, *(f"{owner}.{name}" for name in functions for owner in ("ops", "Tensor"))])


def keeping_integers(function):
    return lambda x: function(x) if x.dtype.kind == "f" else x


def dividing(rounding):
    return lambda x, y: rounding(x / y)


def logit(x, eps=-1.0):
    return special.logit(x if eps < 0 else np.clip(x, eps, 1 - eps))


def overwriting(function):
    def reference(x, *args):
        x[...] = function(x, *args)
        return x

    return reference


ELEMENTARY = [
    Row(
        named("Pow", "pow") + " ops.pows ops.tensor_pow Tensor.__pow__",
        np.power,
        [
            Sample(T(5, 37, low=0.5, high=4), T(37, low=0, high=4)),
            *(Sample(T(5, 37), exponent) for exponent in (2, 3, 5)),
        ],
        NUMBERS,
        errors=[NO_BROADCAST],
    ),
    Row(named("", "float_power"), np.float_power, [Sample(T(5, 37, low=1, high=4), T(37))], REAL, "float64"),
    Row(named("Reciprocal", "reciprocal"), lambda x: 1 / x, POSITIVE, REAL, to_float),
    Row(named("Inv", "inv"), lambda x: 1 / x, POSITIVE, REAL),
    Row(named("Rsqrt", "rsqrt"), lambda x: 1 / np.sqrt(x), POSITIVE, REAL, to_float),
    Row(named("Hypot", "hypot"), np.hypot, BINARY),
    Row(named("", "ldexp"), lambda x, y: x * 2.0**y, TWO, REAL, to_float),
    Row(named("", "logaddexp"), np.logaddexp, TWO),
    Row(named("", "logaddexp2"), np.logaddexp2, TWO),
    Row(named("Atan2", "atan2", "arctan2"), np.arctan2, TWO),
    *(
        Row(names, reference, samples, REAL, to_float)
        for names, reference, samples in [
            (named("", "exp2"), np.exp2, ONE),
            (named("Expm1", "expm1") + " ops.tensor_expm1", np.expm1, ONE),
            (named("", "log2"), np.log2, POSITIVE),
            (named("", "log10"), np.log10, POSITIVE),
            (named("Log1p", "log1p"), np.log1p, POSITIVE),
            (named("Sin", "sin"), np.sin, ONE),
            (named("Cos", "cos"), np.cos, ONE),
            (named("Tan", "tan"), np.tan, [Sample(T(5, 37, low=-1.4, high=1.4))]),
            (named("Asin", "asin", "arcsin"), np.arcsin, WITHIN_ONE),
            (named("ACos", "acos", "arccos"), np.arccos, WITHIN_ONE),
            (named("Atan", "atan", "arctan"), np.arctan, ONE),
            (named("", "deg2rad"), np.deg2rad, ONE),
            (named("", "rad2deg"), np.rad2deg, ONE),
            (named("Sinh", "sinh"), np.sinh, ONE),
            (named("Cosh", "cosh"), np.cosh, ONE),
            (named("Asinh", "asinh", "arcsinh"), np.arcsinh, ONE),
            (named("Acosh", "acosh", "arccosh"), np.arccosh, [Sample(T(5, 37, low=1.1, high=9))]),
            (named("Atanh", "atanh", "arctanh"), np.arctanh, WITHIN_ONE),
            (named("Erfc", "erfc"), special.erfc, ONE),
            (named("Erfinv", "erfinv"), special.erfinv, WITHIN_ONE),
            (named("Lgamma", "lgamma"), special.gammaln, POSITIVE),
            (named("Digamma", "digamma"), special.digamma, POSITIVE),
            (named("Sinc", "sinc"), lambda x: np.sinc(x) * ((x == 0) | (x % 1 != 0)), ONE),
        ]
    ),
    Row(
        "Polygamma ops.polygamma",
        special.polygamma,
        [Sample(2, T(5, 37, low=0.5, high=9))],
        errors=[Error(ValueError, "`n` is -1", Sample(-1, T(2)))],
    ),
    Row(
        named("Mvlgamma", "mvlgamma"),
        lambda x, p: special.multigammaln(x, p),
        [Sample(T(5, 37, low=1, high=9), p=2)],
        errors=[Error(ValueError, "`p` is 0", Sample(T(2), p=0))],
    ),
    Row(
        named("Logit", "logit"),
        logit,
        [Sample(T(5, 37, low=0.05, high=0.95)), Sample(T(5, 37, low=-0.2, high=1.2), eps=0.125)],
        errors=[NOT_INTEGERS],
    ),
]

ROUNDING = [
    Row(named("Floor", "floor"), keeping_integers(np.floor), ONE, NUMBERS),
    Row(named("Ceil", "ceil"), keeping_integers(np.ceil), ONE, NUMBERS),
    Row(named("Trunc", "trunc"), keeping_integers(np.trunc), ONE, NUMBERS),
    Row("Rint", np.rint, ONE, errors=[NOT_INTEGERS]),
    Row(
        named("Round", "round") + " Tensor.__round__",
        np.round,
        [*ONE, Sample(T(5, 37), 1), Sample(T(5, 37, low=-99, high=99), -1)],
        NUMBERS,
    ),
    Row(named("", "frac"), lambda x: np.modf(x)[0], ONE, REAL),
    Row(named("Abs", "abs", "absolute") + " Tensor.__abs__", np.abs, UNARY, ALL),
    Row(named("Sign", "sign", "sgn"), np.sign, ONE, NUMBERS),
    Row(named("", "copysign"), np.copysign, TWO, REAL, to_float),
    Row(named("Heaviside", "heaviside"), np.heaviside, TWO, NUMBERS),
    Row(
        named("NextAfter", "nextafter"),
        np.nextafter,
        TWO,
        ("float64", "float32"),
        errors=[Error(TypeError, "Float16 is not supported", Sample(T(2), T(2)), "float16")],
    ),
    Row(
        named("FloorDiv", "floor_divide") + " ops.floor_div ops.floordiv ops.tensor_floordiv Tensor.__floordiv__",
        np.floor_divide,
        [*DIVISIONS, NEGATIVE_DIVISORS],
        NUMBERS,
    ),
    Row("TruncateDiv ops.truncate_div", dividing(np.trunc), DIVISIONS, ("float32", "float64", *INTEGERS)),
    Row(
        named("FloorMod", "remainder") + " ops.floor_mod ops.floormod ops.tensor_mod Tensor.__mod__",
        np.remainder,
        [*DIVISIONS, NEGATIVE_DIVISORS],
        NUMBERS,
    ),
    Row(named("Mod TruncateMod", "fmod") + " ops.truncate_mod", np.fmod, [*DIVISIONS, NEGATIVE_DIVISORS], NUMBERS),
    Row(named("Gcd", "gcd"), np.gcd, WIDE, INTEGERS, errors=[NOT_FLOATS], gradient=False),
    Row(named("Lcm", "lcm"), np.lcm, SMALL, INTEGERS, errors=[NOT_FLOATS], gradient=False),
]

LOGIC = [
    Row(names, reference, samples, dtypes, errors=errors, gradient=False)
    for names, reference, samples, dtypes, *errors in [
        (named("LogicalAnd", "logical_and"), np.logical_and, BINARY, ALL[::-1]),
        (named("LogicalOr", "logical_or"), np.logical_or, TWO, ALL[::-1]),
        (named("LogicalXor", "logical_xor"), np.logical_xor, TWO, ALL[::-1]),
        (named("LogicalNot", "logical_not") + " Tensor.__invert__", np.logical_not, ONE, ALL[::-1]),
        (named("BitwiseAnd", "bitwise_and") + " Tensor.__and__", np.bitwise_and, WIDE, BITS, NOT_FLOATS),
        (named("BitwiseOr", "bitwise_or") + " Tensor.__or__", np.bitwise_or, WIDE, BITS),
        (named("BitwiseXor", "bitwise_xor") + " Tensor.__xor__", np.bitwise_xor, WIDE, BITS),
        (named("Invert", "invert") + " Tensor.bitwise_not", np.invert, ONE, BITS),
        (named("LeftShift", "bitwise_left_shift") + " Tensor.__lshift__", np.left_shift, SHIFTS, INTEGERS, NOT_FLOATS),
        (named("RightShift", "bitwise_right_shift") + " Tensor.__rshift__", np.right_shift, SHIFTS, INTEGERS),
        (named("IsNan", "isnan"), np.isnan, WITH_ODD_VALUES, ALL),
        (named("IsInf", "isinf"), np.isinf, WITH_ODD_VALUES, ALL),
        (named("", "isposinf"), np.isposinf, WITH_ODD_VALUES, NUMBERS),
        (named("", "isneginf"), np.isneginf, WITH_ODD_VALUES, NUMBERS),
        (named("IsFinite", "isfinite"), np.isfinite, WITH_ODD_VALUES, ALL),
        (named("", "signbit"), np.signbit, WITH_ODD_VALUES, NUMBERS),
        (
            named("IsClose", "isclose"),
            np.isclose,
            [
                Sample(T(5, 37), T(37), rtol=0.5, atol=0.25),
                Sample(ODD_VALUES[:, None], ODD_VALUES),
                Sample(ODD_VALUES[:, None], ODD_VALUES, equal_nan=True),
            ],
            ALL,
        ),
        (
            named("ApproximateEqual", "approximate_equal"),
            lambda x, y, tolerance: abs(x - y) < tolerance,
            [Sample(T(5, 37), T(37), tolerance=1.0)],
            FLOATS,
        ),
    ]
]

COMBINING = [
    Row(
        "FloatStatus",
        lambda x: np.array([not np.isfinite(x).all()], float),
        [*UNARY, Sample(ODD_VALUES[:1]), Sample(ODD_VALUES[2:])],
        out="float32",
        errors=[NOT_INTEGERS],
        gradient=False,
    ),
    Row(
        "AddN AccumulateNV2 ops.addn ops.accumulate_n",
        lambda terms: functools.reduce(np.add, terms),
        [Sample([T(5, 37), T(5, 37), T(5, 37)]), Sample((T(5, 37),))],
        ALL,
        errors=[
            Error(ValueError, r"`x\[1\]` has shape \(1,\)", Sample([T(2), T(1)])),
            Error(TypeError, "Float32 and Int32", Sample([T(2), T(2, dtype="int32")])),
            Error(ValueError, "no tensors", Sample([])),
        ],
    ),
    Row("SquaredDifference", lambda x, y: (x - y) ** 2, BINARY, NUMBERS, tolerance=2),
    Row(
        named("Addcmul", "addcmul"),
        lambda x, y, z, value: x + value * y * z,
        [Sample(T(5, 37), T(5, 37), T(37), T(1)), Sample(T(5, 37), T(5, 37), T(37), 2)],
        NUMBERS,
    ),
    Row(
        named("Addcdiv", "addcdiv"),
        lambda x, y, z, value: x + value * y / z,
        [Sample(T(5, 37), T(5, 37), T(37, low=1), T(1))],
        errors=[Error(TypeError, "Bool is not supported", Sample(T(2), T(2), T(2), 1), "bool")],
    ),
    Row(
        named("Lerp", "lerp"),
        lambda x, y, weight: x + weight * (y - x),
        [Sample(T(5, 37), T(5, 37), T(37, low=-0.5, high=1.5)), Sample(T(5, 37), T(37), 0.75)],
    ),
    Row("DivNoNan", lambda x, y: np.where(y == 0, 0, x / y), [*POSITIVE_SECOND, Sample(T(35), ZEROS)], NUMBERS),
    Row("MulNoNan", np.multiply, TWO, NUMBERS),
    Row(named("Xdivy", "xdivy"), np.divide, POSITIVE_SECOND, REAL, to_float),
    Row(named("Xlogy", "xlogy"), special.xlogy, POSITIVE_SECOND, REAL, to_float),
    Row(named("Fmax", "fmax"), np.fmax, TWO, NUMBERS),
    Row(named("Fmin", "fmin"), np.fmin, TWO, NUMBERS),
    Row(
        named("", "clamp", "clip") + " ops.clip_by_value",
        np.clip,
        [Sample(T(5, 37), 1, 2), Sample(T(5, 37), T(37), None), Sample(T(5, 37), None, 1)],
        NUMBERS,
        errors=[Error(ValueError, "both bounds are None", Sample(T(2)))],
    ),
    Row(
        named("MaskedFill", "masked_fill"),
        lambda x, mask, value: np.where(mask, value, x).astype(x.dtype),
        [Sample(T(5, 37), T(37, dtype="bool"), 2), Sample(T(5, 37), T(5, 1, dtype="bool"), T())],
        ALL,
        errors=[
            Error(TypeError, "the condition is Float32", Sample(T(2), T(2), 1)),
            Error(ValueError, r"`value` has shape \(2,\)", Sample(T(2), T(2, dtype="bool"), T(2))),
        ],
    ),
    Row(named("NanToNum", "nan_to_num"), np.nan_to_num, ONE, REAL),
    Row("Tensor.allclose", np.allclose, TWO, gradient=False),
    Row("ops.tensor_exp", np.exp, ONE),
    Row("ops.tensor_div", np.divide, DIVISIONS),
    *(Row(f"ops.tensor_{name}", getattr(operator, name), TWO, gradient=False) for name in ("lt", "le", "gt", "ge")),
    Row("ops.where", np.where, [Sample(T(5, 37, dtype="bool"), T(5, 37), T(37))], ALL),
    Row("Tensor.where", lambda x, mask, y: np.where(mask, x, y), [Sample(T(5, 37), T(5, 37, dtype="bool"), T(37))]),
]

IN_PLACE = [
    Row(f"Tensor.{name}", overwriting(function), samples, FLOATS[:2], updates=[0], gradient=False)
    for name, function, samples in [
        ("add_", np.add, TWO),
        ("sub_", np.subtract, TWO),
        ("mul_", np.multiply, TWO),
        ("div_", np.divide, DIVISIONS),
        ("exp_", np.exp, ONE),
        ("log_", np.log, POSITIVE),
        ("floor_", np.floor, ONE),
        ("floor_divide_", np.floor_divide, DIVISIONS),
        ("remainder_", np.remainder, DIVISIONS),
        ("sign_", np.sign, ONE),
        ("clamp_", np.clip, [Sample(T(5, 37), 1, 2)]),
        ("masked_fill_", lambda x, mask, value: np.where(mask, value, x), [Sample(T(5, 37), T(37, dtype="bool"), 2)]),
        ("erfinv_", special.erfinv, WITHIN_ONE),
        ("sigmoid_", special.expit, ONE),
        ("tanh_", np.tanh, ONE),
    ]
]

ROWS = [*ELEMENTARY, *ROUNDING, *LOGIC, *COMBINING, *IN_PLACE]
