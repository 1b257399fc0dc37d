"""float16 and bfloat16 by integer arithmetic. Kernels hold both as float32 and store their uint16 bits."""

from __future__ import annotations

from .values import Val

_MAGNITUDE = 0x7FFFFFFF
_INFINITY = 0x7F800000
_REBIAS = (127 - 15) << 23


def bfloat16_from_bits(bits: Val) -> Val:
    return (bits.to("uint32") << 16).view("float32")


def bfloat16_bits(value: Val) -> Val:
    """Rounds to nearest even; a NaN stays a NaN."""
    b, word = value.builder, value.view("uint32")
    rounded = b.wrapping("add", word, ((word >> 16) & 1) + 0x7FFF)
    return (b.select(value.is_nan(), word | 0x400000, rounded) >> 16).to("uint16")


def float16_from_bits(bits: Val) -> Val:
    b, word = bits.builder, bits.to("int32")
    magnitude = word & 0x7FFF
    normal = (magnitude << 13) + b.select(magnitude >= 0x7C00, b.const(2 * _REBIAS, "int32"), _REBIAS)
    subnormal = (magnitude.to("float32") * 2.0**-24).view("int32")
    return (b.select(magnitude < 0x400, subnormal, normal) | ((word & 0x8000) << 16)).view("float32")


def float16_bits(value: Val) -> Val:
    """Rounds to nearest even."""
    b, word = value.builder, value.view("int32")
    magnitude = word & _MAGNITUDE
    finite = b.minimum(magnitude, 0x47800000)  # 65536, which becomes infinity
    normal = (finite - _REBIAS + 0xFFF + ((finite >> 13) & 1)) >> 13
    # Adding one half leaves the value in units of 2**-24, rounded by the hardware.
    subnormal = (finite.view("float32") + 0.5).view("int32") - 0x3F000000
    bits = b.select(magnitude > _INFINITY, 0x7E00, b.select(magnitude < 0x38800000, subnormal, normal))
    return (bits | ((word >> 16) & 0x8000)).to("uint16")


def float32_rounded_to_odd(value: Val) -> Val:
    """Narrows a float64 so that rounding the result to a half equals rounding the original."""
    b, nearest = value.builder, value.to("float32")
    back = nearest.to("float64")
    word = nearest.view("int32")
    towards_zero = b.wrapping("sub", word, (abs(back) > abs(value)).to("int32"))
    return b.select((back < value) | (back > value), towards_zero | 1, word).view("float32")
