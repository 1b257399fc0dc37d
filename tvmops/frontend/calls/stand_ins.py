"""Traces a function that has no effects on Python's state, such as a lone op, on stand-ins for its tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..tensors import tree
from ..tensors.active import recording
from ..tensors.tensor import Tensor
from ..tracing.trace import Recording, Trace
from .signature import AsArgument


def with_stand_ins(trace: Trace, values: Any, as_argument: AsArgument, arguments: list[Tensor]) -> Any:
    """Also appends the run-time arguments to `arguments`."""

    def stand_in(leaf: Any) -> Any:
        if isinstance(leaf, slice):
            return slice(*tree.mapped(stand_in, (leaf.start, leaf.stop, leaf.step)))
        tensor = leaf if type(leaf) is Tensor else as_argument(leaf)
        if tensor is None:
            return leaf
        arguments.append(tensor)
        return trace.argument(tensor, len(arguments) - 1)

    return tree.mapped(stand_in, values)


@contextmanager
def traced(
    trace: Trace, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], as_argument: AsArgument
) -> Iterator[tuple[Recording, list[Tensor]]]:
    """Gives the recording and the run-time arguments, and then closes the trace."""
    arguments: list[Tensor] = []
    try:
        args, kwargs = with_stand_ins(trace, (tuple(args), dict(kwargs)), as_argument, arguments)
        with recording(trace):
            finished = trace.finish(function(*args, **kwargs))
        yield finished, arguments
    finally:
        trace.close()
        arguments.clear()  # `stand_in` is a cycle, which would keep them until the next garbage collection
