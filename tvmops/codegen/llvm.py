"""The CPU target: what TIR cannot say is said in small LLVM functions that are inlined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import tvm
from tvm import ir, tirx

from .. import _system
from ..ir.machine import ISAS, Isa
from . import halves
from .builder import Builder
from .deferred import Deferred, T
from .memory import Array, pointer_to
from .values import Int, Operand, Val, bits_of, type_name

_FLOAT_TYPES = {"float16": "half", "float32": "float", "float64": "double"}
_OPAQUE_TO_LOOP_PASSES = (
    'call void asm sideeffect "", ""() noduplicate nounwind memory(inaccessiblemem: readwrite) willreturn'
)
_MOST_IN_STEP = 8  # registers
_PAGE_BYTES = 4096  # or a multiple
FFI_PREFIX = "__tvm_ffi_"
FFI_INT = 1  # the type code of an integer in TVM's calling convention


def llvm_type(dtype: str, lanes: int = 1) -> str:
    element = _FLOAT_TYPES.get(dtype) or f"i{bits_of(dtype)}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


class LlvmBuilder(Builder):
    """Builds a module of functions for one instruction set."""

    def __init__(self, isa: Isa) -> None:
        super().__init__()
        self.isa, self.has_fma = isa, isa.has_fma
        self._helpers: dict[str, str] = {}  # LLVM text -> function name
        self._declarations = {"!0 = !{i32 1}": None}
        self._functions: dict[str, Any] = {}
        self._features: set[str] = set()

    def inline(
        self, stem: str, text: str, operands: Sequence[Any], dtype: str = "", lanes: int = 1, effect: bool = False
    ) -> Val:
        """Run LLVM instructions on `%0, %1, ...`, which are Vals or TIR pointers.

        With a `dtype` they set `%out`, and are dropped when that is unused, unless they have an `effect`.
        """
        types = [llvm_type(arg.dtype, arg.lanes) if isinstance(arg, Val) else "ptr" for arg in operands]
        parameters = ", ".join(f"{kind} %{position}" for position, kind in enumerate(types))
        result = llvm_type(dtype or "int32", lanes)
        definition = f"{result} @NAME({parameters}) {{\nentry:\n{text}\nret {result} {'%out' if dtype else 0}\n}}"
        name = self._helpers.setdefault(definition, f"{stem}_{len(self._helpers)}")
        arguments = (arg.expr if isinstance(arg, Val) else arg for arg in operands)
        call = T.call_extern(type_name(dtype or "int32", lanes), name, *arguments)
        if effect:
            return self.effect(call, dtype, lanes)
        if dtype:
            return self.bind(call, dtype, lanes, pure="ptr" not in types)
        self.emit(T.Evaluate(call))
        return self.const(0, "int32")

    def declare(self, text: str) -> None:
        self._declarations[text] = None

    def require(self, feature: str) -> None:
        """Build for a feature beyond the instruction set's level, by LLVM's name."""
        self._features.add(f"+{feature}")

    def call(self, name: str, dtype: str, *operands: Operand) -> Val:
        """Call a C function. Python ints pass as int64, which is also how pointers pass."""
        arguments = (self.spread(operand, 1, "int64").expr for operand in operands)
        return self.effect(T.call_extern(dtype, name, *arguments), dtype)

    def address_of(self, function: str) -> Val:
        self.declare(f"@{function} = external global i8")
        return self.inline("address", f"%out = ptrtoint ptr @{function} to i64", [], "int64")

    def _llvm(self, name: str, *operands: Operand) -> Val:
        values = self.matched(*operands)
        dtype, lanes = values[0].dtype, values[0].lanes
        call = T.call_llvm_pure_intrin(type_name(dtype, lanes), f"llvm.{name}", *(value.expr for value in values))
        return self.bind(call, dtype, lanes)

    def reinterpret(self, value: Val, dtype: str) -> Val:
        if isinstance(value.expr, Deferred):  # TVM takes a literal zero here for a null pointer
            value = self.bind(value.expr, value.dtype, value.lanes, pure=False)
        return super().reinterpret(value, dtype)

    def rounded_product(self, left: Val, right: Val) -> Val:
        product = Val(self, T.Mul(left.expr, right.expr), left.dtype, left.lanes)
        return self.opaque(product) if self.has_fma else self.bind(product.expr, left.dtype, left.lanes)

    def opaque(self, value: Val) -> Val:
        """The same floats. LLVM does not combine what made them with what uses them."""
        return self._llvm("arithmetic.fence", value)

    def in_step(self, value: Val) -> Val:
        """The same floats. Every register of them is computed before any is used, at the cost of no instruction."""
        lanes = ISAS[self.isa.name].vector_bytes * 8 // bits_of(value.dtype)
        count, odd = divmod(value.lanes, lanes)
        if odd or not 2 <= count <= _MOST_IN_STEP:
            return value
        whole, part = llvm_type(value.dtype, value.lanes), llvm_type(value.dtype, lanes)
        mangled, parts = f"v{lanes}{_mangled(value.dtype)}", ", ".join([part] * count)
        extract = f"@llvm.vector.extract.{mangled}.v{value.lanes}{_mangled(value.dtype)}"
        insert = f"@llvm.vector.insert.v{value.lanes}{_mangled(value.dtype)}.{mangled}"
        self.declare(f"declare {part} {extract}({whole}, i64)")
        self.declare(f"declare {whole} {insert}({whole}, {part}, i64)")
        registers = ",".join(["=v" if self.isa.is_x86 else "=w"] * count + [str(i) for i in range(count)])
        operands = ", ".join(f"{part} %in{i}" for i in range(count))
        joined = ["poison", *(f"%joined{i}" for i in range(1, count)), "%out"]
        lines = [f"%in{i} = call {part} {extract}({whole} %0, i64 {i * lanes})" for i in range(count)]
        lines.append(f'%all = call {{{parts}}} asm "", "{registers}"({operands}) nounwind memory(none) willreturn')
        for i in range(count):
            lines.append(f"%part{i} = extractvalue {{{parts}}} %all, {i}")
            lines.append(
                f"{joined[i + 1]} = call {whole} {insert}({whole} {joined[i]}, {part} %part{i}, i64 {i * lanes})"
            )
        return self.inline("in_step", "\n".join(lines), [value], value.dtype, value.lanes)

    def fma(self, left: Operand, right: Operand, addend: Operand) -> Val:
        if self.has_fma:
            return self._llvm("fma", left, right, addend)
        first, second, third = self.matched(left, right, addend)
        return first * second + third

    def wrapping(self, op: str, left: Operand, right: Operand) -> Val:
        # TVM marks its own integer arithmetic as never overflowing.
        first, second = self.matched(left, right)
        text = f"%out = {op} {llvm_type(first.dtype, first.lanes)} %0, %1"
        return self.inline(f"wrapping_{op}", text, [first, second], first.dtype, first.lanes)

    def intrinsic(self, name: str, *operands: Operand) -> Val:
        return self._llvm(name, *operands)

    def libm(self, name: str, *operands: Val) -> Val:
        values = self.matched(*operands)
        dtype, lanes = values[0].dtype, values[0].lanes
        name += "f" if dtype == "float32" else ""
        if lanes == 1:
            return self.call(name, dtype, *values)
        spilled = [self.local_array(lanes, dtype) for _ in values]
        for array, value in zip(spilled, values):
            array.store(0, value)
        with self.loop(0, lanes, name="lane") as lane:
            spilled[0].store(lane, self.call(name, dtype, *(array.load(lane) for array in spilled)))
        return spilled[0].load(0, lanes)

    def any(self, mask: Val) -> Val:
        if mask.lanes == 1:
            return mask
        text = f"%bits = bitcast <{mask.lanes} x i1> %0 to i{mask.lanes}\n%out = icmp ne i{mask.lanes} %bits, 0"
        return self.inline("any", text, [mask], "bool")

    def unlikely(self, condition: Val) -> Val:
        self.declare("declare i1 @llvm.expect.i1(i1, i1)")
        return self.inline("unlikely", "%out = call i1 @llvm.expect.i1(i1 %0, i1 false)", [condition], "bool")

    def half_to_float(self, bits: Val) -> Val:
        return bits.view("float16").to("float32") if self.isa.converts_halves else halves.float16_from_bits(bits)

    def float_to_half(self, value: Val) -> Val:
        return value.to("float16").view("uint16") if self.isa.converts_halves else halves.float16_bits(value)

    # Memory

    def masked_load(self, array: Array, index: Int, mask: Val) -> Val:
        """Lanes outside `mask` cannot fault, and are zero."""
        if self.isa.vector_bytes < 32 or (self.isa.vector_bytes < 64 and bits_of(array.dtype) < 32):
            return self._load_within_page(array, index, mask)
        vector, lanes = llvm_type(array.dtype, mask.lanes), mask.lanes
        name = f"@llvm.masked.load.v{lanes}{_mangled(array.dtype)}.p0"
        self.declare(f"declare {vector} {name}(ptr, <{lanes} x i1>, {vector})")
        arguments = f"ptr align 1 %at, <{lanes} x i1> %2, {vector} zeroinitializer"
        text = f"{_element(array)}\n%out = call {vector} {name}({arguments})"
        return self.inline(
            "masked_load", text, [array.pointer(0), self.spread(index, 1, "int64"), mask], array.dtype, lanes
        )

    def _load_within_page(self, array: Array, index: Int, mask: Val) -> Val:
        """Without an instruction for it, LLVM branches on each lane. A page with one wanted lane can be read whole."""
        lanes, first = mask.lanes, self.spread(index, 1, "int64")
        operands, vector = [array.pointer(0), first], llvm_type(array.dtype, lanes)
        address = self.inline("address", f"{_element(array)}\n%out = ptrtoint ptr %at to i64", operands, "int64")
        on_one_page = (address & _PAGE_BYTES - 1) <= _PAGE_BYTES - lanes * bits_of(array.dtype) // 8
        loaded = self.variable(self.spread(0, lanes, array.dtype))
        with self.when(self.any(mask) & on_one_page):
            text = f"{_element(array)}\n%out = load {vector}, ptr %at, align 1"
            loaded.set(self.inline("load", text, operands, array.dtype, lanes))
        with self.when(~on_one_page):
            wanted, picked = self.local_array(lanes, "uint8"), self.local_array(lanes, array.dtype)
            wanted.store(0, mask.to("uint8"))
            picked.store(0, loaded.get())
            with self.loop(0, lanes, name="lane") as lane, self.when(wanted.load(lane) > 0):
                picked.store(lane, array.load(first + lane))
            loaded.set(picked.load(0, lanes))
        return self.select(mask, loaded.get(), 0)

    def masked_store(self, array: Array, index: Int, value: Val, mask: Val) -> None:
        self.emit(T.Evaluate(T.masked_store(array.buffer, value.expr, array.at(index, value.lanes), mask.expr)))

    def store_if(self, array: Array, index: Int, value: Val, wanted: Val, spare: Array) -> None:
        """Store a scalar without a branch: one that is not `wanted` goes to `spare`, which must not be local."""
        text = f"%at = select i1 %2, ptr %0, ptr %1, !unpredictable !{{}}\nstore {llvm_type(value.dtype)} %3, ptr %at"
        self.inline("store_if", text, [array.pointer(index), spare.pointer(0), wanted, value])

    def stream(self, array: Array, index: Int, value: Val) -> None:
        """Store past the caches, to an address aligned to a vector or to the value. `fence` must follow."""
        alignment = min(self.isa.vector_bytes, value.lanes * bits_of(value.dtype) // 8)
        alignment &= -alignment
        text = f"store {llvm_type(value.dtype, value.lanes)} %1, ptr %0, align {alignment}, !nontemporal !0"
        self.inline("stream", text, [array.pointer(index), value])

    def address(self, array: Array, index: Int) -> Val:
        return self.inline("address", "%out = ptrtoint ptr %0 to i64", [array.pointer(index)], "int64")

    def compiler_barrier(self) -> None:
        """After this, memory that was written through one Array may be read through another."""
        self.inline("barrier", 'call void asm sideeffect "", "~{memory}"()', [])

    def free_vector_registers(self) -> None:
        """Before a loop that needs them all. LLVM may otherwise keep idle constants there, and spill in the loop."""
        stem = "xmm" if self.isa.is_x86 else "v"
        clobbered = ",".join(f"~{{{stem}{number}}}" for number in range(self.isa.vector_registers))
        self.inline("free_registers", f'call void asm sideeffect "", "{clobbered}"()', [])

    def fence(self) -> None:
        if self.isa.is_x86:
            self.declare("declare void @llvm.x86.sse.sfence()")
        self.inline("fence", "call void @llvm.x86.sse.sfence()" if self.isa.is_x86 else "fence seq_cst", [])

    def keep_loads_in_order(self) -> None:
        """No load crosses this point. Between unrolled steps it stops LLVM from loading early and then spilling."""
        self.inline("in_order", 'call void asm sideeffect "", "~{memory}"()', [])

    def prefetch(self, array: Array, index: Int, locality: int = 3) -> None:
        """Ask for a cache line, which may lie outside the array. Locality 3 is the nearest cache."""
        self.declare("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        text = f"{_element(array)}\ncall void @llvm.prefetch.p0(ptr %at, i32 0, i32 {locality}, i32 1)"
        self.inline("prefetch", text, [array.pointer(0), self.spread(index, 1, "int64")])

    @contextmanager
    def loop(
        self, start: Int, stop: Int, step: Int = 1, name: str = "i", kind: Any = tirx.ForKind.SERIAL
    ) -> Iterator[Val]:
        with super().loop(start, stop, step, name, kind) as counter:
            # Schedules have unrolled what pays. LLVM unrolling and cloning loops again only slows the compile.
            self.inline("as_written", _OPAQUE_TO_LOOP_PASSES, [])
            yield counter

    def plain_loop(self, start: Int, stop: Int) -> AbstractContextManager[Val]:
        """One that LLVM may unroll."""
        return super().loop(start, stop)

    # Functions and modules

    @contextmanager
    def function(self, name: str, **parameters: str) -> Iterator[list[Any]]:
        """Define a C function that returns an int32, by default 0. A type such as "int64*" arrives as an Array."""
        variables = [
            tirx.Var(key, pointer_to(kind[:-1]) if kind[-1] == "*" else kind) for key, kind in parameters.items()
        ]
        yield [
            self.array(variable, kind[:-1], key) if kind[-1] == "*" else Val(self, variable, kind)
            for variable, (key, kind) in zip(variables, parameters.items())
        ]
        self.return_zero()
        function = tirx.PrimFunc(variables, self.take_body(), ir.PrimType("int32"))
        self._functions[name] = function.with_attr("global_symbol", name)

    def return_zero(self) -> None:
        self.emit(T.Return(T.IntImm("int32", 0)))

    @contextmanager
    def exported(self, name: str) -> Iterator[tuple[Array, Array]]:
        """Define a function for Python to call with ints: argument i is word 2i + 1, and so is the result's word 1."""
        with self.function(FFI_PREFIX + name, handle="int64", args="int64*", count="int32", result="int64*") as given:
            given[3].store(0, FFI_INT)
            given[3].store(1, 0)
            yield given[1], given[3]

    def script(self, name: str) -> str:
        return str(self._functions[name].script())

    def build(self) -> Any:
        """The compiled TVM module."""
        helpers = [f"define {text.replace('@NAME', '@' + name)}" for text, name in self._helpers.items()]
        imported = ir.StringImm("\n".join([*helpers, *self._declarations]))
        functions = {name: _without_parallel_loops(function) for name, function in self._functions.items()}
        name, first = next(iter(functions.items()))
        functions[name] = first.with_body(
            tirx.AttrStmt(tirx.IntImm("int32", 0), "pragma_import_llvm", imported, first.body)
        )
        system = _system.this.llvm_triple
        options = {"kind": "llvm", "mtriple": f"{self.isa.triple}-{system}", "mcpu": self.isa.llvm_cpu, "opt-level": 2}
        target = tvm.target.Target(options | ({"mattr": sorted(self._features)} if self._features else {}))
        return tvm.get_global_func("target.build.llvm")(tvm.IRModule(functions), target)

    def object_code(self) -> bytes:
        with _system.scratch_file() as path:
            self.build().write_to_file(str(path), "o")
            return path.read_bytes()


def _mangled(dtype: str) -> str:
    return f"{'f' if dtype in _FLOAT_TYPES else 'i'}{bits_of(dtype)}"


def _element(array: Array) -> str:
    """Sets `%at` to element `%1` of `%0`. Unlike TIR's own addressing, it may point outside the array."""
    return f"%at = getelementptr {llvm_type(array.dtype)}, ptr %0, i64 %1"


def _without_parallel_loops(function: Any) -> Any:
    """Our thread pool hands each thread its range of a parallel loop, so within the function the loop is serial."""

    def serial(loop: Any) -> Any:
        if isinstance(loop, tirx.For) and loop.kind == tirx.ForKind.PARALLEL:
            return tirx.For(loop.loop_var, loop.min, loop.extent, tirx.ForKind.SERIAL, loop.body)
        return loop

    if not isinstance(function.body, tirx.SeqStmt):
        return function
    return function.with_body(tirx.SeqStmt([serial(statement) for statement in function.body.seq]))
