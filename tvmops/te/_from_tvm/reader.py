"""Calls a function on `tvm.te` placeholders, and reads the computes that it builds."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from ..._errors import between_user_and_us
from ..._host import import_quietly, toolchain_lock
from ...frontend.tensors import tree
from ...ir import dtypes
from ...ir.dtypes import DType
from ...ir.graph import Node
from .numpy_scalars import scalars_as_numbers
from .scalars import FUNCTIONS
from .terms import Compute, Program, Reducer, Reduction, Term, fold, naming

_BINARY = {
    **{"Add": "add", "Sub": "sub", "Mul": "mul", "Div": "div", "Mod": "rem", "Min": "minimum", "Max": "maximum"},
    **{"FloorDiv": "floor_div", "FloorMod": "floor_mod", "LShift": "shift_left", "RShift": "shift_right"},
    **{"And": "and", "Or": "or", "BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"},
    **{"EQ": "equal", "NE": "not_equal", "LT": "less", "LE": "less_equal", "GT": "greater", "GE": "greater_equal"},
}
_FIELDS = {
    **dict.fromkeys(_BINARY, ("a", "b")),
    **dict.fromkeys(("Not", "BitwiseNot"), ("a",)),
    "Cast": ("value",),
    "Select": ("condition", "true_value", "false_value"),
    "Let": ("body",),
}
_OPS = {**_BINARY, "Not": "not", "BitwiseNot": "not", "Cast": "cast", "Select": "select"}
_SYNONYMS = {"if_then_else": "select", "fabs": "abs", "fmod": "rem", "nearbyint": "rint", "round": "rint"}
_REFUSALS = {
    "ExternOp": "is a te.extern, whose body is a program and no expression. "
    "Write it with te.compute, or use an op of tvmops.ops, such as cumsum, sort or scatter.",
    "ScanOp": "is a te.scan. Write one step with te.compute and call it in a loop, or use ops.cumsum.",
    "PlaceholderOp": "is a placeholder that the function did not receive. Pass a Tensor for it as an argument.",
}
_INT32_ELEMENTS = 1 << 31


def read(function: Callable[..., Any], args: Any, kwargs: Any) -> tuple[Program, Any]:
    """The program for the nodes among the arguments, and the function's result with an int for each tensor."""
    with toolchain_lock:
        te = import_quietly("tvm.te")
        if (folder := str(Path(str(te.__file__)).parents[1])) not in between_user_and_us:
            between_user_and_us.append(folder)  # tvm_ffi's starts alike
        inputs = [_placeholder(te, node, number) for number, node in enumerate(tree.leaves((args, kwargs), Node))]
        args, kwargs = tree.mapped(_spelled_for_tvm, tree.refilled((args, kwargs), Node, inputs))
        with scalars_as_numbers():
            result = tree.mapped(_unpacked, function(*args, **kwargs))
        outputs = [leaf for leaf in tree.leaves(result) if leaf is not None]
        strays = [leaf for leaf in outputs if not isinstance(leaf, te.Tensor)]
        if strays or not outputs:
            found = type(strays[0] if strays else result).__name__
            raise TypeError(f"the function returned a {found}. Return tvm.te tensors, such as those of te.compute.")
        return program_of(inputs, outputs), tree.refilled(result, te.Tensor, range(len(outputs)))


def _placeholder(te: Any, node: Node, number: int) -> Any:
    if node.dtype.is_complex:
        raise TypeError(f"TVM has no {node.dtype}. Pass the tensor's real() and imag().")
    index_type = "int32" if node.size < _INT32_ELEMENTS else "int64"
    return te.placeholder([te.const(extent, index_type) for extent in node.shape], node.dtype.name, f"input{number}")


def _spelled_for_tvm(leaf: Any) -> Any:
    return leaf.name if isinstance(leaf, DType) else leaf


def _unpacked(leaf: Any) -> Any:
    return tuple(map(_unpacked, leaf)) if isinstance(leaf, import_quietly("tvm_ffi").Array) else leaf


def _kind(thing: Any) -> str:
    return type(thing).__name__


def _address(thing: Any) -> int:
    """Python's wrappers of TVM's objects come and go, and their `==` builds an expression."""
    return thing.__chandle__()


def program_of(inputs: Sequence[Any], outputs: Sequence[Any]) -> Program:
    """The computes between placeholders and tensors of `tvm.te`."""
    first_numbers = {_address(tensor.op): number for number, tensor in enumerate(inputs)}
    computes: list[Compute] = []
    count = len(inputs)

    def producers(operation: Any) -> list[Any]:
        if _kind(operation) != "ComputeOp":
            reason = _REFUSALS.get(_kind(operation), f"is a {_kind(operation)}. Write it with te.compute.")
            raise ValueError(f"the tensor {str(operation.name)!r} {reason}")
        return [tensor.op for tensor in operation.input_tensors]

    def add(operation: Any, _: object) -> int:
        nonlocal count
        with naming(str(operation.name)):
            computes.append(_ComputeReader(first_numbers).compute(operation))
        count += operation.num_outputs
        return count - operation.num_outputs

    results = [fold(tensor.op, producers, add, first_numbers, _address) + tensor.value_index for tensor in outputs]
    return Program(computes, results)


def _dtype(expression: Any) -> DType:
    name = str(expression.ty.dtype)
    if name not in dtypes.BY_NAME:
        raise TypeError(f"computes in {name}. Use bool, or a scalar integer or float type of 8 to 64 bits.")
    return dtypes.named(name)


class _ComputeReader:
    def __init__(self, first_numbers: dict[int, int]) -> None:
        self._first_numbers = first_numbers
        self._terms: dict[int, Term] = {}  # by the address of TVM's expression
        self._unique: dict[Hashable, Term] = {}
        self._let_values: dict[int, Any] = {}

    def compute(self, operation: Any) -> Compute:
        box = {}
        for axis in operation.axis:
            if _kind(axis.dom.extent) != "IntImm":
                raise ValueError("has a symbolic shape. Take its sizes from the shapes of the function's arguments.")
            box[self._axis(axis)] = range(axis.dom.extent.value)
        body = operation.body[0]
        if _kind(body) != "Reduce":
            return Compute(str(operation.name), box, self._all(operation.body), None)
        extents = {self._axis(axis): self._term(axis.dom.extent) for axis in body.axis}
        left, right = ([*map(self._variable, side)] for side in (body.combiner.lhs, body.combiner.rhs))
        reducer = Reducer(left, right, self._all(body.combiner.result), self._all(body.combiner.identity_element))
        condition = self._term(body.condition)
        is_always = condition.op == "constant" and condition.value
        reduction = Reduction(
            reducer, extents, None if is_always else condition, self._all(body.init or body.combiner.identity_element)
        )
        return Compute(str(operation.name), box, self._all(body.source), reduction)

    def _variable(self, variable: Any) -> Term:
        term = self._terms[_address(variable)] = Term("variable", _dtype(variable), value=str(variable.name))
        return term

    def _axis(self, axis: Any) -> Term:
        """A counter from 0. TVM's variable stands for that plus the axis's start."""
        start, counter = self._term(axis.dom.min), self._variable(axis.var)
        if start.op != "constant" or start.value:
            start = self._made("cast", counter.dtype, [start])
            self._terms[_address(axis.var)] = self._made("add", counter.dtype, [start, counter])
        return counter

    def _all(self, expressions: Sequence[Any]) -> list[Term]:
        return [*map(self._term, expressions)]

    def _term(self, expression: Any) -> Term:
        return fold(expression, self._operands, self._combined, self._terms, _address)

    def _made(self, op: str, dtype: DType, args: Sequence[Term], value: Any = None) -> Term:
        return self._unique.setdefault((op, dtype, *args, repr(value)), Term(op, dtype, args, value))

    def _operands(self, expression: Any) -> list[Any]:
        kind = _kind(expression)
        if kind == "Let":
            self._let_values[_address(expression.var)] = expression.value
        if kind in _FIELDS:
            return [getattr(expression, field) for field in _FIELDS[kind]]
        if kind in ("IntImm", "FloatImm"):
            return []
        if kind == "Call":
            return list(expression.args)[_intrinsic(expression) == "tensor_load" :]
        if kind != "Var":
            raise ValueError(f"has a {kind} expression. Write it with scalar arithmetic on elements of te tensors.")
        if _address(expression) not in self._let_values:
            name = str(expression.name)
            raise ValueError(f"uses the symbolic variable {name!r}. Pass a number or a tensor in its place.")
        return [self._let_values[_address(expression)]]

    def _combined(self, expression: Any, args: list[Term]) -> Term:
        kind, dtype = _kind(expression), _dtype(expression)
        if kind in ("IntImm", "FloatImm"):
            return self._made("constant", dtype, [], dtypes.represent(expression.value, dtype))
        op = _intrinsic(expression) if kind == "Call" else _OPS.get(kind)
        if op is None or op == "likely":  # a Let and its variable stand for their one operand, too
            return args[0]
        if op == "tensor_load":
            tensor = expression.args[0]
            return self._made("read", dtype, args, self._first_numbers[_address(tensor.op)] + tensor.value_index)
        return self._made(op, dtype, args)


def _intrinsic(call: Any) -> str:
    name = str(getattr(call.op, "name", _kind(call.op)))
    short = name.partition(".")[2]
    short = _SYNONYMS.get(short, short)
    if short in FUNCTIONS or short in ("tensor_load", "likely", "reinterpret"):
        return short
    callee = "".join(f" of {str(arg.value)!r}" for arg in list(call.args)[:1] if _kind(arg) == "StringImm")
    raise ValueError(f"uses the intrinsic {name}{callee}. Write it with the arithmetic and math functions of tvm.te.")
