"""Lowers a scheduled tensor expression with TVM's passes, and only then expands its operations, through a builder."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import tvm
import tvm_ffi
from tvm import s_tir, te, tirx

from ..builder import Builder
from ..deferred import T
from ..memory import Array
from ..values import Val
from .expression import substituted
from .opaque import OPERATION, USUALLY, is_call

# Opens one thread's part of a loop, given its extent and "parallel" or the thread axis that it is bound to.
Share = Callable[[str, int], AbstractContextManager[Val]]


def schedule_of(tensors: Sequence[Any]) -> Any:
    return s_tir.Schedule(te.create_prim_func(tensors), enable_check=False)


def loop_nests(module: Any) -> dict[str, Any]:
    """The loops of a scheduled module, on flat buffers and vectors, by the name of the tensor that each nest writes."""
    for step in (
        s_tir.transform.ConvertBlocksToOpaque(),
        s_tir.transform.LowerOpaqueBlock(),
        tirx.transform.FlattenBuffer(),
        tirx.transform.Apply(lambda function: tvm_ffi.structural_map(function, (tirx.For, _with_fast_version))),
        tirx.transform.ConvertSSA(),
        tirx.transform.StmtSimplify(),
        tirx.transform.VectorizeLoop(),
        tirx.transform.UnrollLoop(),
    ):
        module = step(module)
    return {name: nest for nest in module["main"].body.seq for name in _written(nest)}


def _written(statement: Any) -> set[str]:
    names: set[str] = set()
    tvm_ffi.structural_walk(statement, (tirx.BufferStore, lambda store: names.add(store.buffer.name)))
    return names


def _with_fast_version(loop: Any) -> Any:
    """A condition makes TVM go lane by lane. So a vector whose ends both meet all conditions gets code without them."""
    if loop.kind != tirx.ForKind.VECTORIZED:
        return loop
    conditions = []

    def assumed(node: Any) -> Any:
        if isinstance(node, tirx.IfThenElse):  # the bound of a split that does not divide
            conditions.append(node.condition)
            return node.then_case
        if is_call(node, USUALLY):
            conditions.append(node.args[0])
            return tirx.const(True, "bool")
        return node

    fast = tvm_ffi.structural_map(loop, ((tirx.IfThenElse, tvm.ir.Call), assumed))
    if not conditions:
        return loop
    ends = (substituted(tirx.all(*conditions), {loop.loop_var: lane}) for lane in (loop.min, loop.extent - 1))
    return tirx.IfThenElse(tirx.all(*ends), fast, loop)


def _floor_mod(left: Val, right: Val) -> Val:
    """For a positive divisor, as all in addresses are."""
    rest = left % right
    return left.builder.select(rest < 0, rest + right, rest)


_BINARY: dict[type, Callable[[Val, Val], Val]] = {
    tirx.Add: operator.add,
    tirx.Sub: operator.sub,
    tirx.Mul: operator.mul,
    tirx.FloorDiv: lambda left, right: left // right - (left % right < 0).to(left.dtype),
    tirx.FloorMod: _floor_mod,
    tirx.Min: lambda left, right: left.builder.minimum(left, right),
    tirx.Max: lambda left, right: left.builder.maximum(left, right),
    tirx.LT: operator.lt,
    tirx.LE: operator.le,
    tirx.GT: operator.gt,
    tirx.GE: operator.ge,
    tirx.EQ: Val.equals,
    tirx.NE: lambda left, right: ~left.equals(right),
    tirx.And: operator.and_,
    tirx.Or: operator.or_,
}


class Expander:
    """Writes lowered TIR again, with code for its operations. `arrays` holds the memory of each tensor, by name."""

    def __init__(
        self, b: Builder, expansions: Sequence[Callable[..., Val]], arrays: Mapping[str, Array], share: Share
    ) -> None:
        self._b, self._expansions, self._arrays, self._share = b, expansions, arrays, share
        self._counters: dict[Any, Val] = {}
        self._values: dict[Any, Val] = {}

    def write(self, node: Any) -> None:
        b = self._b
        self._values = {}  # inlining repeats subexpressions, but only within a statement can one value serve them all
        if isinstance(node, tirx.SeqStmt):
            for statement in node.seq:
                self.write(statement)
        elif isinstance(node, tirx.For):
            extent, is_serial = int(node.extent), node.kind == tirx.ForKind.SERIAL
            with b.loop(0, extent) if is_serial else self._share("parallel", extent) as self._counters[node.loop_var]:
                self.write(node.body)
        elif isinstance(node, tirx.AttrStmt):
            with self._share(node.node.thread_tag, int(node.value)) as self._counters[node.node.var]:
                self.write(node.body)
        elif isinstance(node, tirx.IfThenElse):
            condition = self._value(node.condition)
            for wanted, branch in ((condition, node.then_case), (~condition, node.else_case)):
                if branch is not None:
                    with b.when(wanted):
                        self.write(branch)
        elif isinstance(node, tirx.BufferStore):
            value, index = self._value(node.value), self._index(node.indices[0])
            b.emit(T.BufferStore(self._arrays[node.buffer.name].buffer, value.expr, [index]))
        elif not isinstance(node, tirx.DeclBuffer | tirx.Evaluate):
            raise NotImplementedError(f"the TE route cannot write {type(node).__name__}")

    def _index(self, node: Any) -> Any:
        if isinstance(node, tirx.Ramp):  # TVM sees a contiguous access only in this form
            return T.Ramp(self._value(node.base).expr, node.stride, node.lanes)
        return self._value(node).expr

    def _value(self, node: Any) -> Val:
        if isinstance(node, tirx.Var):
            return self._counters[node]
        key = tvm_ffi.StructuralKey(node)
        if key not in self._values:
            self._values[key] = self._computed(node)
        return self._values[key]

    def _computed(self, node: Any) -> Val:
        b, value = self._b, self._value
        dtype, _, count = str(node.ty.dtype).partition("x")
        lanes = int(count or 1)
        if type(node) in _BINARY:
            return _BINARY[type(node)](value(node.a), value(node.b))
        if is_call(node, OPERATION):
            number, *operands = (arg.value if isinstance(arg, tirx.Broadcast) else arg for arg in node.args)
            return b.spread(self._expansions[int(number)](*map(value, operands)), lanes)
        if is_call(node, USUALLY):
            return value(node.args[0])
        match node:
            case tirx.IntImm():
                return b.const(node.value, dtype)
            case tirx.Broadcast():
                return b.spread(value(node.value), lanes)
            case tirx.Ramp():
                return b.ramp(value(node.base), value(node.stride), lanes, dtype)
            case tirx.Cast():
                return value(node.value).to(dtype)
            case tirx.Not():
                return ~value(node.a)
            case tirx.Select():
                return b.select(value(node.condition), value(node.true_value), value(node.false_value))
            case tvm.ir.TensorLoad():
                load = T.BufferLoad(self._arrays[node.source.name].buffer, [self._index(node.indices[0])])
                return b.bind(load, dtype, lanes, pure=False)
        raise NotImplementedError(f"the TE route cannot write {node}")
