"""Makes an op on Tensors from a function on nodes. Outside a trace it runs as a remembered one-op graph."""

from __future__ import annotations

import contextlib
import functools
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from ... import _settings
from ...ir.graph import Node
from ...runtime import cache
from ..effects.guards import STALE
from ..tensors.active import this_thread
from ..tensors.chained import VIEW_OPS, link
from ..tensors.foreign import is_array
from ..tensors.placement import placements_of_outputs
from ..tensors.tensor import Tensor, borrowed_tensor
from ..tensors.views import viewer_for
from ..tracing.op import OPS, apply, key_for
from ..tracing.trace import Recording, Trace
from .compiled import moved_to_device
from .entry import Entry, op_entry
from .signature import key_of
from .stand_ins import traced
from .varying_floats import TAKING_ANY_FLOAT, ChangingFloats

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


def _operand(leaf: Any) -> Tensor | None:
    if is_array(leaf):
        return borrowed_tensor(leaf)
    return leaf if isinstance(leaf, Tensor) else None


def _viewing_entry(trace: Trace, recording: Recording, arguments: Sequence[Tensor]) -> Entry | None:
    """For an op that only views its one tensor: an entry that launches nothing."""
    if len(arguments) != 1 or trace.is_dynamic or not (placements := placements_of_outputs(recording.graph)):
        return None
    outer = trace.outer_tensors[id(arguments[0])]
    if recording.graph.inputs[0] not in (outer.placeholder, outer.span):
        return None
    views = [functools.partial(viewer_for(outer.spec, shape, strides).view, at) for shape, strides, at in placements]
    if isinstance(recording.result, Node):
        return views[0]
    if type(recording.result) is tuple and all(isinstance(item, Node) for item in recording.result):
        return lambda base: tuple([view(base) for view in views])
    return None


def _linking(run: Callable[..., Any], op_key: str, attributes: Mapping[str, Any]) -> Callable[..., Any]:
    """`run`, whose results an assignment can go through."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = run(*args, **kwargs)
        if args and isinstance(base := args[0], Tensor):
            keywords = {**attributes, **kwargs} if attributes else kwargs
            if type(result) is Tensor:
                if result._spec.dtype is base._spec.dtype:  # `view` may take the bits for another dtype
                    link(result, base, (op_key, args[1:], keywords, None))
            elif type(result) is tuple:
                for number, piece in enumerate(result):
                    if type(piece) is Tensor:
                        link(piece, base, (op_key, args[1:], keywords, number))
        return result

    return call


def op(
    function: Callable[..., Any], name: str, attributes: Mapping[str, Any] = {}, is_storable: bool = True
) -> Callable[..., Any]:
    """`function` gets a node for each Tensor or array in its arguments. It must depend on nothing but them.

    `attributes` are further keywords for every call. They hold no tensors. A model with dynamic axes stores its ops by
    name, so an op that the process which loads it will not have is not `is_storable`.
    """
    memo: dict[Hashable, Entry] = {}
    find = memo.get
    floats = ChangingFloats() if function in TAKING_ANY_FLOAT and not attributes else None
    if is_storable:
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
            if (entry := _viewing_entry(trace, finished, arguments)) is not None:
                _remember(memo, key, entry)
                return entry(*arguments)
            plan, result = trace.run(finished)
            if not trace.is_dynamic:
                _remember(memo, key, op_entry(trace, finished, plan, arguments, result))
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
    if name not in VIEW_OPS or not is_storable:
        return call
    linking = functools.wraps(call)(_linking(call, key_for(function, name), attributes))
    linking.__wrapped__ = function
    return linking
