"""Instructions that multiply the narrow numbers in two words, pair by pair, and add the products to a 32-bit sum."""

from __future__ import annotations

from typing import NamedTuple

from . import dtypes
from .dtypes import DType
from .machine import Isa


class WordProduct(NamedTuple):
    """A `dot` instruction whose `attr` is this `name` takes words, each of `group` neighbours along the sum."""

    name: str
    left: DType
    right: DType
    sums: DType

    @property
    def group(self) -> int:
        return 4 // self.left.itemsize

    def is_fast_on(self, isa: Isa) -> bool:
        """Whether it beats float32's multiply-add. On any other processor it still runs, spelled out."""
        if self is SHORTS:  # without VNNI it takes two instructions, and AVX-512 has only two units for them
            return isa.is_x86 and (isa.vector_bytes < 64 or BYTES.is_fast_on(isa))
        return not isa.extensions.isdisjoint(["avx512_vnni", "avx_vnni"] if self is BYTES else ["avx512_bf16"])


BYTES = WordProduct("bytes", dtypes.uint8, dtypes.int8, dtypes.int32)  # vpdpbusd
SHORTS = WordProduct(
    "shorts", dtypes.int16, dtypes.int8, dtypes.int32
)  # vpdpwssd or vpmaddwd, after widening the right side
BFLOATS = WordProduct("bfloats", dtypes.bfloat16, dtypes.bfloat16, dtypes.float32)  # vdpbf16ps
WORD_PRODUCTS = {(each.left, each.right, each.sums): each for each in (BYTES, SHORTS, BFLOATS)}
