"""Makes an op on Tensors from a library function on nodes. Outside a trace it runs as a remembered one-op graph."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from .. import _settings, prims
from .._errors import explained, user_line
from ..ir.graph import Node, Origin, building
from ..runtime import cache
from . import tree
from .active import this_thread
from .changing import TAKING_ANY_FLOAT, ChangingFloats
from .coercion import coerced
from .compiled import moved_to_device, traced
from .elements import open_body
from .entry import STALE, Entry, entry_for
from .foreign import is_array
from .precision import in_precision
from .signature import key_of
from .tensor import Tensor, lent
from .trace import Trace, Variable

OPS: dict[str, tuple[str, Callable[..., Any]]] = {}  # every op's name and library function, by its key
_ENTRIES_KEPT = 4096  # for all ops together
_remembered: deque[tuple[dict[Hashable, Entry], Hashable]] = deque()


def _remember(memo: dict[Hashable, Entry], key: Hashable, entry: Entry) -> None:
    memo[key] = entry
    _remembered.append((memo, key))
    _forget(keep=_ENTRIES_KEPT)


def _forget(keep: int = 0) -> None:
    with contextlib.suppress(IndexError):  # another thread took the last one
        while len(_remembered) > keep:
            memo, key = _remembered.popleft()
            memo.pop(key, None)


cache.on_clear.append(_forget)
_settings.on_device_change.append(_forget)


def apply(trace: Trace, function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    """Record one op."""
    result = trace.record(functools.partial(_applied, trace, function, name), function, name, args, kwargs)
    if (body := open_body.get()) is not None:
        body.check(trace, name, (args, kwargs), result)
    return result


def _applied(trace: Trace, function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
    variables: dict[Node, Variable] = {}
    parameters: set[Node] = set()

    def node_for(leaf: Any) -> Any:
        if isinstance(leaf, np.generic):
            return float(leaf) if leaf.dtype.kind == "V" else leaf.item()  # bfloat16 is of kind V
        if is_array(leaf):
            leaf = Tensor(leaf)
        if not isinstance(leaf, Tensor):
            return leaf
        variable = trace.variable_of(leaf)
        node = variable.node
        if variables.get(node, variable) is not variable:
            node = prims.alias(node)  # an assignment has to find its own tensor
        variables[node] = variable
        if type(leaf) is not Tensor:
            parameters.add(node)
        return node

    outer = building.origin, building.evaluate
    try:
        building.origin = origin = trace.enclosing or Origin(name, user_line())
        building.evaluate = trace.evaluate
        trace.count_op()
        args, kwargs = coerced(function, *tree.mapped(node_for, (args, kwargs)))
        dtype = trace.precision
        result = function(*args, **kwargs) if dtype is None else in_precision(dtype, function, args, kwargs)
        for target, value in origin.writes:
            if target in parameters and trace.open_transforms > trace.open_maps:
                # A Parameter's gradient counts every read of it, and does not reach what was assigned to it.
                value = prims.custom_gradient(value, [target], lambda cotangent, _: [cotangent])
            variables[target].node = value
        origin.writes.clear()
        return tree.mapped(lambda leaf: trace.tensor_for(leaf) if isinstance(leaf, Node) else leaf, result)
    except (TypeError, ValueError, IndexError, OverflowError, MemoryError, ZeroDivisionError) as error:
        raise explained(error, name) from None
    finally:
        building.origin, building.evaluate = outer


def _operand(leaf: Any) -> Tensor | None:
    if is_array(leaf):
        return lent(leaf)
    return leaf if isinstance(leaf, Tensor) else None


def key_for(function: Callable[..., Any], name: str) -> str:
    """Names an op in stored models, so neither part may change; see tests/deploy/op_keys.txt."""
    return f"{name}/{getattr(function, '__name__', '')}"


def op(function: Callable[..., Any], name: str, attributes: Mapping[str, Any] = {}) -> Callable[..., Any]:
    """`function` gets a node for each Tensor or array in its arguments. It must depend on nothing but them.

    `attributes` are further keywords for every call. They hold no tensors.
    """
    memo: dict[Hashable, Entry] = {}
    find = memo.get
    floats = ChangingFloats() if function in TAKING_ANY_FLOAT and not attributes else None
    OPS.setdefault(key_for(function, name), (name, function))

    def general(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        tensors: list[Tensor] = []
        key = tuple([key_of(value, tensors, _operand) for value in args])
        if kwargs:
            key = key, *kwargs, *[key_of(value, tensors, _operand) for value in kwargs.values()]
        entry = find(key)
        if entry is not None and (result := entry(*tensors)) is not STALE:
            return result
        if floats and len(args) == 2 and not kwargs and (operands := floats.as_tensors(*args)):
            return call(*operands)
        if moved_to_device(tensors):
            return general(args, kwargs)
        trace = Trace(fuse=True)
        record = lambda *args, **kwargs: apply(trace, function, name, args, {**attributes, **kwargs})  # noqa: E731
        with traced(trace, record, args, kwargs, _operand) as (finished, arguments):
            plan, result = trace.run(finished)
            if not trace.is_dynamic:
                _remember(memo, key, entry_for(trace, finished, plan, arguments))
        return result

    def call(*args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None:
            return apply(this_thread.trace, function, name, args, {**attributes, **kwargs})
        if not kwargs:  # the commonest calls, without a loop
            result = STALE
            if len(args) == 1:
                (x,) = args
                if isinstance(x, Tensor) and (entry := find((x._spec,))):
                    result = entry(x)
            elif len(args) == 2 and isinstance(args[0], Tensor):
                x, y = args
                if isinstance(y, Tensor):
                    if entry := find((x._spec, y._spec)):
                        result = entry(x, y)
                elif entry := find((x._spec, key_of(y, tensors := [x], _operand))):
                    result = entry(*tensors)
            if result is not STALE:
                return result
        return general(args, kwargs)

    functools.update_wrapper(call, function, assigned=("__doc__",), updated=())
    call.__name__ = call.__qualname__ = name
    call.is_op = True  # type: ignore[attr-defined]
    return call
