"""What schedules and code generators know about a processor."""

from __future__ import annotations

from typing import NamedTuple


class Isa(NamedTuple):
    """A level of an instruction set. Code built for it runs on every processor that has all its `flags`."""

    name: str
    triple: str
    llvm_cpu: str
    flags: frozenset[str]
    vector_bytes: int
    vector_registers: int
    has_fma: bool
    converts_halves: bool
    extensions: frozenset[str] = frozenset()  # those of its level's `EXTENSIONS` that a processor has

    @property
    def is_x86(self) -> bool:
        return self.triple == "x86_64"


_V2 = frozenset({"cx16", "popcnt", "pni", "ssse3", "sse4_1", "sse4_2"})
_V3 = _V2 | {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}

# Best first within each architecture.
ISAS = {
    isa.name: isa
    for isa in (
        Isa("avx512", "x86_64", "x86-64-v4", _V4, 64, 32, has_fma=True, converts_halves=True),
        Isa("avx2", "x86_64", "x86-64-v3", _V3, 32, 16, has_fma=True, converts_halves=True),
        Isa("sse4.2", "x86_64", "x86-64-v2", _V2, 16, 16, has_fma=False, converts_halves=False),
        Isa("sse2", "x86_64", "x86-64", frozenset(), 16, 16, has_fma=False, converts_halves=False),
        Isa("neon", "aarch64", "generic", frozenset(), 16, 32, has_fma=True, converts_halves=True),
    )
}
# Flags beyond a level, for products of narrow numbers. Only the kernels that need one are built for it.
EXTENSIONS = {"avx512": frozenset({"avx512_vnni", "avx512_bf16"}), "avx2": frozenset({"avx_vnni"})}


class Cpu(NamedTuple):
    isa: Isa
    model: str
    threads: int
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int


class Gpu(NamedTuple):
    model: str
    sm: int  # the compute capability: 90 for 9.0
    multiprocessors: int
    l2_bytes: int
