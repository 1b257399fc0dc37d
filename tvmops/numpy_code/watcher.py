"""What watching a call means for NumPy code: arrays get stand-ins, and NumPy's constructors make traced arrays.

NumPy's protocols hand over only calls that have a traced array as a direct argument. These are the others.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ..frontend.control.flow import Retrace
from ..frontend.effects.guards import Guards
from ..frontend.effects.reads import elements_of, has_contents
from ..frontend.effects.sites import Observer, Site, current, reporting_frame
from ..frontend.effects.trust import ATOMS, module_of
from ..frontend.effects.watcher import Args, Keywords, Thunk, Watcher
from ..frontend.effects.writes import Store
from ..frontend.tensors import tree
from ..frontend.tensors.tensor import Tensor
from ..frontend.tracing.numbers import Number
from ..frontend.tracing.trace import Recording, Trace
from ..ir import dtypes
from ..ir.sizes import Size, sizes_in, type_of
from . import handover
from .aliasing import READ_ONLY
from .array import TracedArray, asarray
from .boundary import Boundary, overlap
from .creation import SUBSTITUTES, new_ndarray
from .dispatch import FUNCTIONS, as_op
from .lending import Loan
from .ragged import Ragged

_TAKING_SEQUENCES = {np.concatenate, np.stack, np.hstack, np.vstack, np.dstack, np.column_stack, np.block}
_TAKING_SEQUENCES |= {np.select, np.lexsort, np.linalg.multi_dot}
_METHODS_TAKING_TRACED = ("clip", "dot", "searchsorted", "take")


def _holds_traced(value: Any) -> bool:
    if type(value) is slice:
        return _holds_traced((value.start, value.stop))
    return (
        any(map(_holds_traced, value)) if type(value) in (list, tuple) else type(value) in (TracedArray, Ragged, Number)
    )


def _is_numbers(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.name in dtypes.BY_NAME


def _joined(value: Any) -> Any:
    if type(value) in (list, tuple) and _holds_traced(value):
        with as_op("np.array"):
            return asarray(value)
    return value


def _cast(kind: type, value: Any) -> Any:
    with as_op(f"np.{kind.__name__}"):
        return TracedArray(asarray(value).astype(kind).tensor)


def _computed(value: Any) -> Any:
    return tree.mapped(lambda leaf: leaf.computed() if type(leaf) is TracedArray else leaf, value)


def _form_of(array: TracedArray) -> Callable[[Any], Any]:
    """From the values that the plan gives for it, what NumPy would have given."""
    if type(array) is TracedArray and array.undecided is not None:
        return array.undecided.view
    return operator.itemgetter(()) if array.is_scalar else np.asarray


class ArrayWatcher(Watcher):
    """A captured array is a constant, unless its subject is among the `varying`: then it is an input of the plan."""

    def __init__(self, trace: Trace, guards: Guards, boundary: Boundary | None, varying: Container[str] = ()) -> None:
        super().__init__(trace, guards)
        trace.has_foreign = True
        self._boundary, self._varying = boundary, varying
        self._given: dict[int, tuple[Any, tuple[int, ...]]] = {}  # by the stand-in's id, the array and its shape
        self._substitutes, self._may_hand_over = False, True
        # Whether the arrays that NumPy makes from constants are traced too, and what asks for that.
        self.traces_constants = False
        self.on_constants_written: Callable[[], object] | None = None
        self.made_inputs: set[str] = set()  # the subjects of the captured arrays that are inputs
        self.written: dict[str, Any] = {}  # by subject, the captured arrays that NumPy itself has written to
        for passed in list(boundary.passed.values()) if boundary else ():
            self._stand_in(passed.given)

    def _stand_in(self, given: Any) -> Any:
        assert self._boundary is not None
        _, _, tensor, (is_writable, is_transposed, strides) = self._boundary.passed[id(given)]
        array = TracedArray(tensor, is_scalar=False, read_only="" if is_writable else READ_ONLY)
        if strides is not None:
            array.take_strides(strides)
        self.stand_ins[id(given)] = array = array.T if is_transposed else array
        self._given[id(array)] = given, array.shape
        return array

    def has_stand_ins(self) -> bool:
        return True

    def standing_in(self, value: Any) -> Any:
        if id(value) in self.stand_ins or not (self._boundary and _is_numbers(value) and self.is_outer(value)):
            return super().standing_in(value)
        if (subject := self.reads.subject(value)) not in self._varying:
            return value
        reads, boundary = self.reads, self.reads.name(self._boundary)
        reads.result(f"{boundary}.tensor_for({reads.name(value)})", self._boundary.tensor_for(value), subject)
        form = reads.script.constant(self._boundary.form_of(value))
        reads.require(f"{boundary}.form_of({reads.name(value)}) == {form}", subject)
        self.made_inputs.add(subject)
        return self._stand_in(value)

    def hand_over(self) -> None:
        passed = self._boundary.passed.values() if self._boundary else ()
        given = {id(each.tensor): each.array.T if each.form[1] else each.array for each in passed}
        if self._may_hand_over and handover.hand_over(self.trace, list(self.trace.living_arrays.values()), given):
            self.swaps.restore()
            self.stand_ins.clear()
            self.trace.flow, current.observer = None, Observer()
        self._may_hand_over = False

    def on_real_write(self) -> None:
        if self.on_constants_written is not None and not self.traces_constants and self.can_undo():
            self.on_constants_written()
            raise Retrace

    def note_array_write(self, array: Any) -> None:
        if self.trace.journals and not self.is_outer(array):
            self.on_real_write()
        super().note_array_write(array)

    def _with_traced_result(self, call: Thunk, operands: Any) -> Any:
        """An array that NumPy has just made."""
        result, given = call(), tree.leaves(operands, np.ndarray)

        def traced(leaf: Any) -> Any:
            is_new = _is_numbers(leaf) and leaf.flags.writeable and leaf.flags.c_contiguous and not self.is_outer(leaf)
            return (
                asarray(leaf) if is_new and not any(type(x) is np.ndarray and overlap(leaf, x) for x in given) else leaf
            )

        return tree.mapped(traced, result) if type(result) in (np.ndarray, tuple, list) else result

    # Calls and subscripts

    def on_call(self, site: Site, *operands: Any) -> Thunk:
        self._substitutes = not self.trace.open_cells and self.is_in_model(reporting_frame())
        return super().on_call(site, *operands)

    def bound(self, function: Any, args: Args, kwargs: Keywords, counts: bool = False) -> Thunk:
        ours = new_ndarray if function is np.ndarray else SUBSTITUTES.get(id(function))
        thunk = super().bound(ours if ours and self._substitutes else function, args, kwargs, counts)
        if type(thunk) is not functools.partial or not self._substitutes:
            return thunk
        is_numpys = module_of(getattr(thunk.func, "__objclass__", function)).startswith("numpy")
        handed = self._handed_to_trace(thunk)
        return (
            functools.partial(self._with_traced_result, handed, (thunk.args, kwargs))
            if self.traces_constants and is_numpys
            else handed
        )

    def _handed_to_trace(self, call: functools.partial[Any]) -> Thunk:
        """As in `np.sum([a, b])`, `np.float32(x)` and `table.take(x)`."""
        function: Any = call.func
        args = call.args
        if isinstance(function, np.ufunc) and Size in map(type, args) and ATOMS.issuperset(map(type_of, args)):
            with as_op(f"np.{function.__name__}"):
                return functools.partial(function, *[TracedArray(asarray(x).tensor) for x in args], **call.keywords)
        if not any(map(_holds_traced, args)) and not (isinstance(function, type) and Size in map(type, args)):
            return call
        if getattr(function, "__objclass__", None) is np.ndarray and function.__name__ in _METHODS_TAKING_TRACED:
            return functools.partial(getattr(asarray(args[0]), function.__name__), *args[1:], **call.keywords)
        if function is np.take and _is_numbers(args[0]):  # its protocol does not look at the indices
            return functools.partial(function, asarray(args[0]), *args[1:], **call.keywords)
        if isinstance(function, type) and issubclass(function, np.generic) and len(args) == 1:
            return functools.partial(_cast, function, *args) if np.dtype(function).name in dtypes.BY_NAME else call
        if function is np.lexsort:  # its protocol looks only into a tuple
            return functools.partial(
                function, tuple(args[0]) if type(args[0]) is list else args[0], *args[1:], **call.keywords
            )
        if isinstance(function, np.ufunc):
            count = function.nin
        else:
            count = type(function) is type(np.sum) and function in FUNCTIONS and function not in _TAKING_SEQUENCES
        return functools.partial(function, *map(_joined, args[:count]), *args[count:], **call.keywords)

    def unwatched_call(self, function: Any, args: Args, kwargs: Keywords) -> Thunk:
        if self.trace.open_transforms:  # a real array would lose its gradient
            return super().unwatched_call(function, args, kwargs)
        return Loan(self.standing_in).prepared(function, args, kwargs)

    def on_item(self, site: Site, holder: Any, key: Any) -> Any:
        if (ours := SUBSTITUTES.get(id(holder))) is not None:
            return ours[self.handed_over(key, False)]
        return super().on_item(site, holder, key)

    def array_item(self, array: Any, key: Any) -> Any:
        if _is_numbers(array) and (_holds_traced(key) or sizes_in(key)):
            return asarray(self.use(array))[key]
        return super().array_item(array, key)

    # Writes to captured arrays. NumPy makes them this once, and from the next call on those arrays are inputs.

    def before_array_write(self, array: Any, *value_and_key: Any) -> tuple[Any, ...]:
        return super().before_array_write(array, *self._for_writing(array, value_and_key))

    def before_array_update(self, array: Any, operand: Any) -> tuple[Any, Any]:
        return super().before_array_update(array, self._for_writing(array, operand))

    def _for_writing(self, array: Any, operands: Any) -> Any:
        return _computed(operands) if self.is_outer(array) or self.is_outer(getattr(array, "base", None)) else operands

    def refuse_array_write(self, array: Any) -> None:
        self.before_write()
        subject = self.reads.subject(array)
        if self._boundary is None or subject in self._varying or not _is_numbers(array):
            super().refuse_array_write(array)
        self.trace.is_dynamic, self.written[subject] = True, array

    def undo(self) -> bool:
        for key, old in self.reads.contents.items() if self.unaccounted is None else ():
            if not has_contents(array := self.reads.outer[key].value, old):
                array[...] = old
        return super().undo()

    def _constants(self) -> list[Any]:
        return [outer.value for outer in self.reads.outer.values() if self._is_read(outer.value)]

    def _is_read(self, value: Any) -> bool:
        return id(value) in self.reads.contents or (
            type(value) is np.ndarray and self.reads.has_asked("part", id(value))
        )

    def _written_tensors(self) -> list[Tensor]:
        return [each.tensor for each in self.trace.outer_tensors.values() if each.variable.node is not each.placeholder]

    def has_overlap(self) -> bool:
        """Whether memory was written through one array, and perhaps read through another that the plan keeps apart."""
        assert self._boundary is not None
        inputs = [passed.array for passed in self._boundary.passed.values()]
        if any(overlap(elements_of(array), other) for array in self.written.values() for other in inputs):
            return True
        return self._boundary.overlaps(self._written_tensors(), map(elements_of, self._constants()))

    # The end of the call

    def run(self, function: Callable[..., Any], args: Args, kwargs: Keywords) -> Any:
        self._substitutes = True
        result = super().run(function, args, kwargs)
        for array in self.stand_ins.values():
            given, shape = self._given[id(array)]
            if array.shape != shape:
                self.writes.store(Store(setattr, delattr), given, "shape", array.shape, shape, given, self.line())
        return result

    def tensor_of(self, leaf: Any) -> Tensor | None:
        if type(leaf) is Ragged:
            return self.trace.tensor_for(self.trace.node_of(leaf.tensor))
        if type(leaf) is not TracedArray:
            return super().tensor_of(leaf)
        if id(leaf) in self._given:
            return None
        return self.trace.tensor_for(self.trace.node_of(leaf.base_tensor if leaf.undecided else leaf.tensor))

    def real_value(self, leaf: Any, computed: Tensor | None) -> Any:
        if type(leaf) is handover.Proxy:
            return self._given[id(leaf)][0] if id(leaf) in self._given else leaf.real_array
        if type(leaf) not in (TracedArray, Ragged):
            return super().real_value(leaf, computed)
        return self._given[id(leaf)][0] if computed is None else _form_of(leaf)(computed.asnumpy())

    def real_expression(self, leaf: Any, computed: str | None) -> str | None:
        if type(leaf) not in (TracedArray, Ragged):
            return super().real_expression(leaf, computed)
        if computed is None:
            return self.reads.name(self._given[id(leaf)][0])
        return f"{self.reads.script.constant(_form_of(leaf))}({computed}.asnumpy())"

    def finish_guards(self, finished: Recording) -> None:
        passed = {id(each.tensor) for each in self._boundary.passed.values()} if self._boundary else set()
        if written := [tensor for tensor in self._written_tensors() if id(tensor) in passed]:
            reads = self.reads
            targets, others = ("".join(f"{reads.name(x)}, " for x in group) for group in (written, self._constants()))
            arrays = f"map({reads.script.constant(elements_of)}, ({others}))"
            reads.require(f"not {reads.name(self._boundary)}.overlaps(({targets}), {arrays})", "which arrays overlap")
        super().finish_guards(finished)

    def close(self) -> None:
        super().close()
        self._boundary = None
        self._given.clear()
