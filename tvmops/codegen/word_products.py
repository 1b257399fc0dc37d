"""Code for the products of words in `ir.word_products`: the processor's instruction, or the same sums spelled out."""

from __future__ import annotations

import functools

from ..ir.machine import ISAS
from ..ir.word_products import BFLOATS, BYTES, SHORTS
from .llvm import LlvmBuilder, llvm_type
from .values import Val

_PAIRWISE = {128: "sse2.pmadd.wd", 256: "avx2.pmadd.wd", 512: "avx512.pmaddw.d.512"}


def add_products(b: LlvmBuilder, name: str, left: Val, right: Val, total: Val) -> Val:
    """Each lane of `total`, plus the products of the numbers in the word `left` with those in that lane of `right`."""
    left, bits = b.spread(left, total.lanes), 32 * total.lanes
    is_one_register = b.isa.is_x86 and bits in _PAIRWISE and bits <= 8 * ISAS[b.isa.name].vector_bytes
    is_lacking = any(name == each.name and not each.is_fast_on(b.isa) for each in (BYTES, BFLOATS))
    if is_lacking or not is_one_register:
        return _spelled_out(b, name, left, right, total)
    if name == BFLOATS.name:
        b.require("avx512bf16")
        return _accumulated(b, f"avx512bf16.dpbf16ps.{bits}", f"<{bits // 16} x bfloat>", left, right, total)
    if name == SHORTS.name:
        right = _widened(b, right)
        if not BYTES.is_fast_on(b.isa):
            return _pairwise(b, left, right, total)
    b.require("avx512vnni" if "avx512_vnni" in b.isa.extensions else "avxvnni")
    if name == SHORTS.name:
        b.require("fast-dpwssd")  # or LLVM splits it in two, to shorten a chain that a tile does not wait for
        return _accumulated(b, f"avx512.vpdpwssd.{bits}", f"<{bits // 16} x i16>", left, right, total)
    return _accumulated(b, f"avx512.vpdpbusd.{bits}", f"<{bits // 8} x i8>", left, right, total)


def _accumulated(b: LlvmBuilder, instruction: str, factors: str, left: Val, right: Val, total: Val) -> Val:
    """Of `vpdpbusd`'s factors, the first is unsigned and the second signed."""
    sums, function = llvm_type(total.dtype, total.lanes), f"@llvm.x86.{instruction}"
    b.declare(f"declare {sums} {function}({sums}, {factors}, {factors})")
    text = f"""%left = bitcast {sums} %0 to {factors}
        %right = bitcast {sums} %1 to {factors}
        %out = call {sums} {function}({sums} %2, {factors} %left, {factors} %right)"""
    return b.inline("add_products", text, [left, right, total], total.dtype, total.lanes)


def _widened(b: LlvmBuilder, pairs: Val) -> Val:
    """Words of two int16, from halves of words that hold two int8."""
    lanes = pairs.lanes
    text = f"""%bytes = bitcast <{lanes} x i16> %0 to <{2 * lanes} x i8>
        %shorts = sext <{2 * lanes} x i8> %bytes to <{2 * lanes} x i16>
        %out = bitcast <{2 * lanes} x i16> %shorts to <{lanes} x i32>"""
    return b.inline("widened", text, [pairs], "int32", lanes)


def _pairwise(b: LlvmBuilder, left: Val, right: Val, total: Val) -> Val:
    """The empty statement stops LLVM from regrouping a tile's integer sums, which then overflow the registers."""
    lanes, function = total.lanes, f"@llvm.x86.{_PAIRWISE[32 * total.lanes]}"
    sums, shorts = f"<{lanes} x i32>", f"<{2 * lanes} x i16>"
    b.declare(f"declare {sums} {function}({shorts}, {shorts})")
    text = f"""%left = bitcast {sums} %0 to {shorts}
        %right = bitcast {sums} %1 to {shorts}
        %pairs = call {sums} {function}({shorts} %left, {shorts} %right)
        %sum = add {sums} %2, %pairs
        %out = call {sums} asm sideeffect "", "=v,0"({sums} %sum) nounwind"""
    return b.inline("add_products", text, [left, right, total], total.dtype, lanes)


def _upper_half(word: Val) -> Val:
    return (word.view("int32") & -1 << 16).view("float32")


def _lower_half(word: Val) -> Val:
    return (word.view("uint32") << 16).view("float32")


def _spelled_out(b: LlvmBuilder, name: str, left: Val, right: Val, total: Val) -> Val:
    if name == BFLOATS.name:  # the upper halves first, as the instruction takes them
        return b.fma(_lower_half(left), _lower_half(right), b.fma(_upper_half(left), _upper_half(right), total))
    group, left_type = (4, "uint8") if name == BYTES.name else (2, "int16")
    lefts = ((left >> 32 // group * place).to(left_type).to("int32") for place in range(group))
    rights = ((right >> 8 * place).to("int8").to("int32") for place in range(group))
    return functools.reduce(functools.partial(b.wrapping, "add"), map(b.multiply, lefts, rights), total)
