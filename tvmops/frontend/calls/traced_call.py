"""One call of a function in which its Python runs. Afterwards, whatever it returned or stored has its value."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._errors import SourceLine, user_line
from ...ir.sizes import Size
from ...runtime.plan import Plan
from ..effects.escapes import Escapes
from ..effects.guards import Guards
from ..effects.rebuilding import Rebuilder, Unrepeatable
from ..effects.trust import is_ours
from ..effects.watcher import Watcher
from ..tensors import tree
from ..tensors.active import recording, this_thread
from ..tensors.tensor import Tensor
from ..tracing import handlers
from ..tracing.numbers import Number
from ..tracing.trace import Recording, Trace
from .entry import Entry, entry_for, output_names, pin_hidden_tensors
from .varying_sizes import Sizing


class TracedCall:
    """Without a `watcher`, it holds for this once. Use it in a `with`, which closes the trace."""

    finished: Recording
    plan: Plan

    def __init__(self, trace: Trace, watcher: Watcher | None, sizing: Sizing | None = None) -> None:
        self.trace, self.watcher, self.sizing = trace, watcher, sizing
        self.result: Any = None
        self._left: dict[int, tuple[Any, Tensor | None]] = {}  # by id, each traced value and what computes it
        self._outputs: list[Tensor] = []
        self._ending: list[str] | None = None

    def __enter__(self) -> TracedCall:
        return self

    def __exit__(self, *error: object) -> None:
        self.trace.close()
        if self.watcher is not None:
            self.watcher.close()

    def record(self, function: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.trace.outer_frames = len(handlers.stack())
        with recording(self.trace):
            if self.watcher is None:
                result = function(*args, **kwargs)
            else:
                result = self.watcher.run(function, tuple(args), dict(kwargs))
            self.result = self._with_own_tensors(result)
        self.finish(function)

    def _with_own_tensors(self, result: Any) -> Any:
        """An argument or a Parameter that is returned is copied, so that a later assignment leaves the result alone."""
        if issubclass(type(result), Tensor) and not self.trace.owns(result):
            return self.trace.tensor_for(self.trace.node_of(result))
        if not issubclass(type(result), tuple):
            return result
        if self.watcher is not None:
            self.watcher.glance(result)
        items = [*map(self._with_own_tensors, result)]
        if all(new is old for new, old in zip(items, result)):
            return result
        return result._make(items) if tree.is_named_tuple(result) else tuple(items)

    def finish(self, function: Any = None) -> None:
        """Find what has to be computed. Without the `function`, the call did not come to its end."""
        trace, watcher = self.trace, self.watcher
        with recording(trace):
            if watcher is not None:
                Escapes(watcher.is_outer, self._note_left).in_call(self.result, watcher.writes)
            outputs = {id(tensor): tensor for _, tensor in self._left.values() if tensor is not None}
            if watcher is not None and function is not None and not (watcher.unaccounted or trace.is_dynamic):
                self._ending = self._rebuilt(watcher, dict(zip(outputs, output_names(len(outputs)))), function)
            if watcher is None or (watcher.unaccounted and not trace.has_foreign):  # it may have put them anywhere
                outputs.update((id(tensor), tensor) for tensor in trace.living_tensors() if trace.has_value(tensor))
            self._outputs = list(outputs.values())
            self.finished = trace.finish(self._outputs)

    def _note_left(self, leaf: Any) -> Any:
        assert self.watcher is not None
        tensor = self.watcher.tensor_of(leaf)
        if tensor is None or self.trace.has_value(tensor):
            self._left[id(leaf)] = leaf, tensor
        return leaf

    def _rebuilt(self, watcher: Watcher, names: Mapping[int, str], function: Any) -> list[str] | None:
        """The code that makes the result, and repeats the writes."""
        pin_hidden_tensors(self.trace, watcher.reads)
        known = {key: watcher.real_expression(leaf, names.get(id(x))) for key, (leaf, x) in self._left.items()}
        if self.sizing is not None:
            known |= {key: self.sizing.expression(leaf) for key, (leaf, _) in self._left.items() if type(leaf) is Size}
        arrays = {key: text for key, text in known.items() if text and not text.isidentifier()}
        variables = {key: watcher.reads.script.variable() for key in arrays}
        rebuilder = Rebuilder(watcher.reads, {**{key: text for key, text in known.items() if text}, **variables})
        rebuilder.lines += (f"{variables[key]} = {text}" for key, text in arrays.items())
        line, writes = _first_line(function), []
        try:
            if any(id(leaf) in self.trace.new_parameters for leaf, _ in self._left.values()):
                raise Unrepeatable(next(type(x) for x, _ in self._left.values() if id(x) in self.trace.new_parameters))
            for leaf, tensor in self._left.values():
                if leaf is tensor:
                    rebuilder.attributes(leaf, names[id(leaf)])
            returned = rebuilder.expression(self.result)
            for write in watcher.writes.log:
                line = write.line
                writes.append(rebuilder.write(write))
        except Unrepeatable as error:
            reason = f"keeps or returns a new {error.args[0].__name__}, which a plan cannot make"
            watcher.refuse(reason, "Make it outside the call.", line)
            return None
        except RecursionError:
            watcher.refuse("keeps or returns objects that nest too deeply", "Keep them in a list.", line)
            return None
        return [*rebuilder.lines, *writes, f"return {returned}"]

    def run(self) -> Any:
        """Run the plan, and give what the function returns."""
        self.plan, values = self.trace.run(self.finished)
        computed = dict(zip(map(id, self._outputs), values))
        for tensor, value in zip(self._outputs, values):
            if self.trace.owns(tensor):
                tensor._spec, tensor._storage = value._spec, value._storage
        if (watcher := self.watcher) is None or not (self.trace.has_foreign or self.trace.has_numbers or self.sizing):
            return self.result

        def real(leaf: Any) -> Any:
            return (
                watcher.real_value(leaf, computed.get(id(self._left[id(leaf)][1]))) if id(leaf) in self._left else leaf
            )

        return Escapes(watcher.is_outer, real).in_call(self.result, watcher.writes)

    def run_as_far_as_recorded(self) -> None:
        """The function has raised. What it did until then stays done, as it would if it were not compiled."""
        is_changed = any(outer.variable.node is not outer.placeholder for outer in self.trace.outer_tensors.values())
        if is_changed or self.watcher is None or self.watcher.writes.log or self.watcher.unaccounted:
            with contextlib.suppress(TypeError, ValueError, IndexError):  # the first error is the one to report
                self.finish()
                self.run()

    @property
    def is_repeatable(self) -> bool:
        return self._ending is not None and not self.trace.is_dynamic

    @property
    def has_compiled_python(self) -> bool:
        """If so, only Python can tell what a fault in the plan means. Such a plan faults before it writes."""
        flow = None if self.watcher is None else self.watcher.flow
        return flow is not None and flow.may_fault

    @property
    def can_be_redone(self) -> bool:
        """Whether a fault in the plan leaves writes to Python's state in doubt, and no tensor changed."""
        has_written = self.watcher is not None and bool(self.watcher.writes.log)
        return self.has_compiled_python or (has_written and not self.finished.graph.writes)

    def entry(self, arguments: Sequence[Any]) -> Entry:
        """For a call that `is_repeatable`."""
        assert self.watcher is not None and self._ending is not None
        self.watcher.finish_guards(self.finished)
        if self.sizing is not None:
            self.sizing.add_guards(self.watcher.reads, arguments, [node.type for node in self.finished.graph.outputs])
        plan = self.plan if self.sizing is None else self.sizing.variable
        return entry_for(self.trace, self.finished, plan, self.watcher.reads, self._ending, self.can_be_redone)


def without_lasting_writes(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a trace that is never run: what the function writes to Python's state is taken back, where that can be."""

    def call(*args: Any) -> Any:
        watcher = Watcher(this_thread.trace, Guards(0))
        try:
            result = watcher.run(function, args, {})
            return tree.mapped(lambda leaf: leaf if type(leaf) is not Number else _settled(leaf), result)
        finally:
            watcher.undo()

    return call


def _settled(number: Number) -> Any:
    """A file holds no Python, so a number that follows from the data is returned as a tensor."""
    trace = this_thread.trace
    return number.value() if trace.is_constant(number.node) else trace.tensor_for(number.node)


def _first_line(function: Any) -> SourceLine:
    code = getattr(function, "__code__", None)
    if code is None or is_ours(getattr(function, "__func__", function)):
        return user_line()
    return SourceLine(code.co_filename, code.co_firstlineno)
