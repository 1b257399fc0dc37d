"""A loop of small kernels that runs as one function: all that the function's code depends on."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.dtypes import DType
from ...ir.kernel import Kernel


class Buffer(NamedTuple):
    dtype: DType
    held: int  # how many elements the function keeps for itself, or 0 to work on memory
    is_passed: bool  # whether it has a pointer. One that is held too is read at the start and written at the end
    is_written: bool


class Member(NamedTuple):
    kernel: Kernel  # generic
    buffers: tuple[int, ...]
    words: tuple[tuple[bool, int], ...]  # for each of the kernel's: whether it is compiled in, and it or its slot
    lanes: int
    first_check: int


class Block(NamedTuple):
    flag: int
    is_loop: bool
    items: tuple[Member | Block, ...]
    work: int  # the slot of a word that says roughly how long one step takes


class NestForm(NamedTuple):
    buffers: tuple[Buffer, ...]
    block: Block
    word_count: int
