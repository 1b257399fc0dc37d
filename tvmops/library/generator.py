"""A counter-based generator: an element's bits are a hash of its position under a key that each draw changes.

So an element costs a few integer operations in whichever kernel reads it, and is the same however the work is fused or
split between threads. The keys are the SplitMix64 sequence. The hash is two rounds of MurmurHash3's 32-bit finaliser,
each under half of the key; it needs no wide product, which vector units lack. It is not for cryptography.
"""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.dtypes import DType, uint32, uint64
from ..ir.graph import Node, Shape
from .operands import working_dtype
from .state import write

_KEY_STEP = 0x9E3779B97F4A7C15
_PRECISION = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24, dtypes.float64: 53}


def _mixed64(word: Node) -> Node:
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9
    word = (word ^ word >> 27) * 0x94D049BB133111EB
    return word ^ word >> 31


def _mixed32(word: Node) -> Node:
    word = (word ^ word >> 16) * 0x85EBCA6B
    word = (word ^ word >> 13) * 0xC2B2AE35
    return word ^ word >> 16


class Generator:
    """Draws tensors of one shape, and advances `state`, a uint64 scalar."""

    def __init__(self, state: Node, shape: Shape) -> None:
        if any(size < 0 for size in shape):
            raise ValueError(f"the shape is {shape}. Pass sizes of 0 or more.")
        self._state, self._shape, self._draws = state, shape, 0

    def _words(self) -> Node:
        key = _mixed64(self._state + self._draws * _KEY_STEP)
        self._draws += 1
        write(self._state, self._state + self._draws * _KEY_STEP)
        position = prims.reshape(prims.iota((math.prod(self._shape),), 0), self._shape)
        if position.size > 1 << 32:
            key = _mixed64(key + prims.cast(position >> 32, uint64))
        return _mixed32(
            _mixed32(prims.cast(position, uint32) + prims.cast(key, uint32)) ^ prims.cast(key >> 32, uint32)
        )

    def _long_words(self) -> Node:
        return prims.cast(self._words(), uint64) << 32 | prims.cast(self._words(), uint64)

    def _fraction(self, bits: int, dtype: DType) -> Node:
        """A multiple of `2**-bits` below 1. Signed integers convert to floats in one instruction."""
        if bits < 32:
            whole = prims.cast(self._words() >> 32 - bits, dtypes.int32)
        else:
            whole = prims.cast(self._long_words() >> 64 - bits, dtypes.int64)
        return prims.cast(whole, dtype) * 2.0**-bits

    def uniform(self, dtype: DType) -> Node:
        """From 0 up to 1. It has no more bits than `dtype` holds, so it cannot round to 1."""
        return prims.cast(self._fraction(_PRECISION[dtype], working_dtype(dtype)), dtype)

    def normal(self, dtype: DType) -> Node:
        """Standard normal, by the Box-Muller transform."""
        wide = working_dtype(dtype)
        bits = 63 if wide is dtypes.float64 else 31
        radius = prims.sqrt(prims.log(self._fraction(bits, wide) + 2.0 ** -(bits + 1)) * -2)
        return prims.cast(radius * prims.cos(self.uniform(wide) * math.pi), dtype)

    def chance(self, probability: float) -> Node:
        """True with `probability`."""
        return self._words() >> 1 < round(probability * 2**31)

    def below(self, count: int) -> Node:
        """A uint64 from 0 up to `count`, with a bias of at most `count / 2**64`."""
        if count >= 1 << 32:
            return self._long_words() if count == 1 << 64 else prims.rem(self._long_words(), count)
        high, low = (prims.cast(self._words(), uint64) * count for _ in range(2))
        return high + (low >> 32) >> 32
