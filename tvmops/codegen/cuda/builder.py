"""The CUDA target. Every value is a scalar of one thread; vectors exist only as loads and stores."""

from __future__ import annotations

import functools
import math
import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from tvm import tirx

from ..builder import Builder
from ..deferred import T
from ..memory import Array, pointer_to
from ..values import Int, Number, Operand, Val, bits_of
from .text import cuda_text

_C_TYPES = {
    "float32": "float",
    "float64": "double",
    **{"int8": "signed char", "int16": "short", "int32": "int", "int64": "int64_t"},
    **{"uint8": "uchar", "uint16": "ushort", "uint32": "uint", "uint64": "uint64_t"},
}
_PROMOTED = ("int8", "int16", "uint8", "uint16")  # C computes these as int
_DEVICE_KERNEL = 2  # TVM's calling convention for a __global__ function
_WHOLE_WARP = 0xFFFFFFFF
_ENTRY = 'extern "C" __global__'


class CudaBuilder(Builder):
    """Builds one kernel. It must be compiled with `--fmad=false`, which is what keeps products rounded."""

    def call(self, name: str, dtype: str, *operands: Val) -> Val:
        """Call a function whose result depends on its operands alone."""
        return self.bind(T.call_extern(dtype, name, *(operand.expr for operand in operands)), dtype)

    def run(self, name: str, *operands: Any) -> None:
        """Call a function for its effect, on Vals and TIR pointers."""
        self.emit(T.Evaluate(T.call_extern("void", name, *(x.expr if isinstance(x, Val) else x for x in operands))))

    def bind(self, expr: Any, dtype: str, lanes: int = 1, pure: bool = True, name: str = "") -> Val:
        # Only an assignment to its own type cuts a short integer back to size.
        return super().bind(expr, dtype, lanes, pure and dtype not in _PROMOTED, name)

    def reinterpret(self, value: Val, dtype: str) -> Val:
        # TVM would cast a pointer, which C++ leaves undefined.
        if "float" not in value.dtype + dtype:
            return value.to(dtype)
        return self.call(f"as<{_C_TYPES[dtype]}, {_C_TYPES[value.dtype]}>", dtype, value)

    def const(self, value: Number, dtype: str) -> Val:
        if dtype == "float64" and math.isfinite(value) and float(f"{value:.15f}") != value:
            # TVM prints a double with 15 decimals, so 1e-20 would become zero.
            return self.const(struct.unpack("q", struct.pack("d", value))[0], "int64").view(dtype)
        return super().const(value, dtype)

    def rounded_product(self, left: Val, right: Val) -> Val:
        return self.apply(T.Mul, left, right)

    def fma(self, left: Operand, right: Operand, addend: Operand) -> Val:
        return self.intrinsic("fma", left, right, addend)

    def wrapping(self, op: str, left: Operand, right: Operand) -> Val:
        first, second = self.matched(left, right)
        unsigned = f"uint{max(32, bits_of(first.dtype))}"
        node = {"add": T.Add, "sub": T.Sub, "mul": T.Mul}[op]
        return self.apply(node, first.to(unsigned), second.to(unsigned)).to(first.dtype)

    def intrinsic(self, name: str, *operands: Operand) -> Val:
        values = self.matched(*operands)
        return self.call(name + "f" * (values[0].dtype == "float32"), values[0].dtype, *values)

    def libm(self, name: str, *operands: Val) -> Val:
        return self.intrinsic(name, *operands)

    def any(self, mask: Val) -> Val:
        return mask

    def half_to_float(self, bits: Val) -> Val:
        return self.call("half_to_float", "float32", bits)

    def float_to_half(self, value: Val) -> Val:
        return self.call("float_to_half", "uint16", value)

    # Memory and other threads

    def shared_array(self, length: int, dtype: str) -> Array:
        return self.local_array(length, dtype, "shared")

    def address_of(self, array: Array) -> Val:
        return self.bind(T.call_extern("int64", "(int64_t)", array.pointer(0)), "int64")

    def load_vector(self, registers: Array, first: Int, memory: Array, index: Int, lanes: int) -> None:
        """Copy `lanes` elements, from an `index` that is a multiple of `lanes`."""
        self.run(f"load_vector<{lanes}>", registers.pointer(first), memory.pointer(index))

    def store_vector(self, memory: Array, index: Int, registers: Array, first: Int, lanes: int) -> None:
        self.run(f"store_vector<{lanes}>", memory.pointer(index), registers.pointer(first))

    def atomic(self, function: str, array: Array, index: Int, value: Val) -> None:
        self.run(function, array.pointer(index), value)

    def barrier(self) -> None:
        """Every thread of the block must get here."""
        self.run("__syncthreads")

    def from_lane(self, how: str, value: Val, lane: Int) -> Val:
        """`value` in another thread of the warp: "xor" flips bits of the lane's number, "up" counts back.

        Every thread of the warp must get here.
        """
        wide = value if bits_of(value.dtype) >= 32 else value.to("int32")
        operands = self.const(_WHOLE_WARP, "uint32"), wide, self.spread(lane, 1, "int32")
        call = T.call_extern(wide.dtype, f"__shfl_{how}_sync", *(operand.expr for operand in operands))
        return self.effect(call, wide.dtype).to(value.dtype)

    @contextmanager
    def unrolled(self, count: int, name: str = "i") -> Iterator[Val]:
        """A loop that the compiler unrolls, so that arrays indexed by its int32 counter stay in registers."""
        if count == 1:
            yield self.const(0, "int32")
        else:
            with self.loop(0, self.const(count, "int32"), name=name, kind=tirx.ForKind.UNROLLED) as counter:
                yield counter

    @contextmanager
    def rolled(self, count: int, name: str = "i") -> Iterator[Val]:
        """A loop that stays one, however few its turns."""
        counter, annotations = tirx.Var(self.fresh_name(name), "int32"), {"disable_unroll": True}
        bounds = tirx.IntImm("int32", 0), tirx.IntImm("int32", count)
        with self.block(lambda body: T.For(counter, *bounds, tirx.ForKind.SERIAL, body, None, annotations)):
            yield Val(self, counter, "int32")

    # The kernel

    @contextmanager
    def kernel(self, threads: int, parameters: Mapping[str, str]) -> Iterator[dict[str, Any]]:
        """Define `kernel`, for blocks of `threads`. A type such as "int64*" or "const int64*" arrives as an Array.

        Besides the parameters it yields "block" and "thread", the numbers of the block and of the thread within it.
        """
        given: dict[str, Any] = {}
        variables = []
        for name, kind in parameters.items():
            dtype = kind.removeprefix("const ").removesuffix("*")
            variables.append(tirx.Var(name, dtype if dtype == kind else pointer_to(dtype)))
            given[name] = Val(self, variables[-1], dtype) if dtype == kind else self.array(variables[-1], dtype, name)
        with ExitStack() as scopes:
            # The grid's size is not compiled in.
            for name, extent in (("block", (1 << 31) - 1), ("thread", threads)):
                counter = tirx.Var(f"{name}Idx.x", "int32")
                axis = tirx.IterVar(None, counter, tirx.IterVar.ThreadIndex, f"{name}Idx.x")
                bound = functools.partial(T.AttrStmt, axis, "thread_extent", tirx.IntImm("int32", extent))
                scopes.enter_context(self.block(bound))
                given[name] = Val(self, counter, "int32")
            yield given
        self._read_only = [name for name, kind in parameters.items() if kind.startswith("const ")]
        attributes = {"calling_conv": _DEVICE_KERNEL, "tirx.noalias": True}
        self._function = tirx.PrimFunc(variables, self.take_body()).with_attr({"global_symbol": "kernel", **attributes})

    def script(self) -> str:
        return str(self._function.script())

    def source(self, sm: int) -> str:
        """The CUDA C++ that is compiled, for a card and for the simulator alike."""
        text = cuda_text(self._function, sm)
        text = text[text.rindex(_ENTRY) :]
        for name in self._read_only:  # TIR cannot say so
            text = re.sub(rf"([a-z][\w ]*\* __restrict__ {name}\b)", r"const \1", text, count=1)
        return f"{_prelude()}\n{_with_plain_variables(text).strip()}\n"


@functools.cache
def _prelude() -> str:
    return Path(__file__).with_name("prelude.cuh").read_text()


def _with_plain_variables(text: str) -> str:
    """TIR's only variables are arrays. Those of one element read better, and compile faster, as scalars."""
    text = re.sub(r"(?<!__shared__ )alignas\(\d+\) ", "", text)
    scalars = set(re.findall(r"\b(v(?:ar)?\d+)_ptr\[1\];", text))
    text = re.sub(r"\b(\w+)_ptr\[[01]\]", lambda found: found[1] if found[1] in scalars else found[0], text)
    return re.sub(r" (v(?:ar)?\d+);\n\s*\1 = ", r" \1 = ", text).replace("_ptr[", "[")
