"""Records what a call does to tensors. Nothing runs until the call ends or reads a value."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

from ... import _settings, prims
from ..._errors import CallingLine, explained, is_users, user_line
from ...compiler.pipeline import plan_for
from ...compiler.sized_plans import SizedPlans
from ...compiler.targets import current_backend
from ...ir import dtypes
from ...ir.cases import Symbols
from ...ir.dtypes import DType
from ...ir.graph import Graph, Kind, Node, Origin, Shape, ancestors, as_origin, building
from ...ir.sizes import hint, mapped
from ...library.indexing import stacked
from ...runtime.device import HOST, Memory
from ...runtime.plan import Plan
from ...runtime.storage import Storage
from ..tensors import arrays, tree
from ..tensors.active import sized_traces
from ..tensors.foreign import bridged
from ..tensors.sharing import strided_input
from ..tensors.spec import Spec, spec_of
from ..tensors.tensor import Tensor, tensor_on, valueless
from . import handlers
from .precision import Mixed
from .variables import Journal, Variable

observers: list[Callable[[Trace, Graph, Plan], None]] = []  # told of each plan of a named trace, before it runs
MAX_OPS = 500_000
_MAX_OPS_FOLDED = 20_000


class OuterTensor:
    """A tensor from outside the trace: an argument, or one that the function reached by itself."""

    def __init__(self, tensor: Tensor, spec: Spec, variable: Variable) -> None:
        self.tensor, self.spec, self.variable, self.placeholder = tensor, spec, variable, variable.node
        # The graph's input for a view that is read through its strides.
        self.span = variable.node.inputs[0] if variable.node.inputs else None
        self.argument: int | None = None


class Recording(NamedTuple):
    """A finished trace. `result` has a node wherever the function returned a tensor."""

    graph: Graph
    storages: Sequence[Storage]  # of the graph's inputs
    result: Any


def move_to(tensor: Tensor, memory: Memory) -> None:
    """Let a tensor live in `memory` from now on, unless another library can reach it where it is."""
    spec = tensor._spec
    if spec.memory not in (memory, None) and not tensor._storage.is_shared:
        tensor._storage = arrays.moved(spec, tensor._storage, memory)
        tensor._spec = spec_of(spec.shape, spec.dtype, memory)


class Trace:
    reads_through_views = True
    compiles_control = True
    can_be_redone = False  # whether its caller makes the call again after a `Redo`
    has_values = True  # if not, its inputs only stand for tensors
    may_stall = False  # whether the call can be left to NumPy
    keeps_nodes = True  # if not, it is the ops that count, and rewriting their nodes is in vain

    def __init__(self, fuse: bool | None = None, name: str = "") -> None:
        self.name = name  # of the Cell or function that is called; a lone op has none
        self.backend = current_backend()
        self.memory = self.backend.device.memory
        self.fuse = _settings.current.fuse if fuse is None else fuse
        self.outer_tensors: dict[int, OuterTensor] = {}  # by the tensor's id
        self.is_dynamic = False  # whether the graph may depend on values, and so holds for this call only
        self.is_repeated = False  # whether the same call was traced before, and found to need its Python each time
        self.open_transforms = 0  # while `grad` or `vmap` will still walk the graph, reading a value must not cut it
        self.open_maps = 0  # those of them that are `vmap`, under which some variables have no value of their own
        self.has_mapped = False
        self.without_gradient_at = 0  # the count of open transforms where `_no_grad` was entered
        self.segments: list[Graph] | None = None  # when a list, it collects the graphs that value reads run
        self.has_foreign = False  # whether NumPy code is being traced
        self.enclosing: Origin | None = None  # the custom op whose body is being traced
        self.precision: DType | Mixed | None = None  # what `to_float` or `amp` has set for the Cell being traced
        self.open_cells = 0
        self.layer = ""  # the path of the Cell that is being traced, within the outermost one
        self.layers: dict[int, str] = {}  # those of all Cells within that, by id
        self._calling_line = CallingLine(*user_line())
        self.caller: FrameType | None = None  # the frame that called the traced function
        self.on_callback: Callable[[Any], object] | None = None  # told of a class whose methods our code will call
        self.checks_at_once = False  # whether an op that may raise as it runs has to run where it stands
        self.new_parameters: dict[int, Tensor] = {}  # those that the function made, by id
        self.unsettled: weakref.WeakSet[Variable] = weakref.WeakSet()  # made or assigned since the last value read
        self.op_count = 0
        self.symbols: Symbols | None = None  # if it is to hold for other sizes too
        self.sized_specs: dict[int, Spec] = {}  # by id, what the program sees of the outer tensors whose sizes vary
        self.on_outer_tensor: Callable[[Tensor, str], object] | None = None  # told of one that a path leads to
        self.plans: SizedPlans | None = None
        self.flow: Any = None  # a `control.flow.Flow`, while loops and branches are being compiled
        self.journals: list[Journal] = []
        self.traps: Variable | None = None  # a result that nobody gets, and that is computed for its assumptions
        self.has_assumptions = self.has_numbers = False
        self.varying_numbers: dict[Node, Callable[[], None]] = {}  # by their inputs, what fixes each
        self.living_arrays: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.last_origin: Origin | None = None
        self.outer_frames = len(handlers.stack())  # how many are not the traced function's
        self.storages: weakref.WeakKeyDictionary[Node, Storage] = weakref.WeakKeyDictionary()
        self._constants: weakref.WeakKeyDictionary[Node, Callable[[], Tensor | None]] = weakref.WeakKeyDictionary()
        self._tensors: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._variables: weakref.WeakSet[Variable] = weakref.WeakSet()

    def record(self, run: Callable[..., Any], function: Callable[..., Any], name: str, args: Any, kwargs: Any) -> Any:
        """Every op passes through here. `run(args, kwargs)` applies its library function."""
        return (
            bridged(lambda *args, **kwargs: run(args, kwargs), args, kwargs) if self.has_foreign else run(args, kwargs)
        )

    def new_origin(self, op: str) -> Origin:
        """An op that has no line within the traced function belongs to whichever line calls that."""
        line = user_line()
        return Origin(op, self._calling_line if line == self._calling_line else line, self.layer)

    def vary(self, tensor: Tensor, shape: Shape) -> None:
        """From now on an outer tensor has these Sizes."""
        self.sized_specs[id(tensor)] = spec_of(shape, tensor.dtype, self.memory)
        sized_traces.add(self)

    def tensor_of_sizes(self, data: Any, dtype: DType | None) -> Tensor:
        """`Tensor(data, dtype)`, for a Size or a short sequence with one."""
        dtype = dtype or dtypes.of_scalar(sum(data) if isinstance(data, tuple | list) else data)
        with as_origin(self.new_origin("Tensor")):
            return self.tensor_for(stacked(data, dtype))

    def pin_sizes(self, is_needed: bool = True) -> None:
        """Before whatever symbols cannot do. If there are any, the call starts again without them."""
        if self.symbols is not None:
            self.symbols.pin_all(is_needed)

    def count_op(self) -> None:
        self.op_count += 1
        if self.op_count > MAX_OPS:
            raise ValueError(
                f"one graph may have {MAX_OPS:,} ops, and this call has more. "
                "Write what repeats as a `for` loop over a range, or call the Cell once for each step."
            )

    def tensor_for(self, node: Node) -> Tensor:
        """A new traced tensor."""
        return self.note(tensor_on(spec_of(node.shape, node.dtype, None), self.new_variable(node)))

    def note(self, tensor: Tensor) -> Tensor:
        """Told of each tensor that the function makes."""
        self._tensors[id(tensor)] = tensor
        return tensor

    def owns(self, tensor: Tensor) -> bool:
        """Whether the function made it, so that it has no value yet."""
        return tensor._spec.memory is None and getattr(tensor._storage, "trace", None) is self

    def living_tensors(self) -> list[Tensor]:
        """Those that the function made, and that something still holds."""
        return [tensor for tensor in self._tensors.values() if self.owns(tensor)]

    def has_value(self, tensor: Tensor) -> bool:
        """One that differs along a mapped axis has none."""
        nodes = ancestors([self.node_of(tensor)], self.storages) if self.has_mapped else ()
        return all(node.prim.kind is not Kind.INPUT or node in self.storages for node in nodes)

    def new_variable(self, node: Node, is_outer: bool = False) -> Variable:
        variable = Variable(self, node)
        self._variables.add(variable)
        if self.journals and not is_outer:
            self.journals[-1].made.add(variable)
        return variable

    def assume(self, holds: Node) -> None:
        """The plan fails unless `holds`, whatever it computes."""
        self.traps = self.traps or self.new_variable(prims.constant(0, dtypes.int64), is_outer=True)
        self.traps.node, self.has_assumptions = prims.assumed(self.traps.node, holds), True

    @contextmanager
    def journal(self) -> Iterator[Journal]:
        """All that is done to tensors within is taken back."""
        self.journals.append(journal := Journal())
        try:
            yield journal
        finally:
            self.journals.pop().take_back()

    def variable_of(self, tensor: Tensor) -> Variable:
        """A tensor from outside becomes an input of the graph."""
        if tensor._spec.memory is not None:
            return self._outer_tensor(tensor).variable
        if tensor._storage.trace is not self:
            raise valueless(tensor)
        return tensor._storage

    def node_of(self, tensor: Tensor) -> Node:
        return self.variable_of(tensor).node

    def take_arguments(self, tensors: Sequence[Tensor]) -> None:
        """They become the graph's first inputs, in their order."""
        for position, tensor in enumerate(tensors):
            self.argument(tensor, position)

    def argument(self, tensor: Tensor, position: int) -> Tensor:
        """A stand-in for an argument."""
        if tensor._spec.memory is None:
            raise valueless(tensor)
        outer = self._outer_tensor(tensor)
        if outer.argument is None:
            outer.argument, outer.variable.line = position, user_line()
        return tensor_on(spec_of(*outer.placeholder.type, None), outer.variable)

    def _outer_tensor(self, tensor: Tensor) -> OuterTensor:
        if id(tensor) not in self.outer_tensors:
            move_to(tensor, self.memory)
            spec, storage = tensor._spec, tensor._storage
            if spec.memory is not self.memory:
                storage, self.is_dynamic = arrays.moved(spec, storage, self.memory), True
            if spec.strided is not None and self.reads_through_views:
                node = strided_input(spec)
                self.storages[node.inputs[0]] = storage.span
            else:
                node = self._input(tensor, storage)
            self.outer_tensors[id(tensor)] = outer = OuterTensor(tensor, spec, self.new_variable(node, is_outer=True))
            self.unsettled.discard(outer.variable)
        return self.outer_tensors[id(tensor)]

    def _separate_views(self, changed: Sequence[OuterTensor]) -> None:
        """A view that is assigned to, or that may be of a tensor that is, is an input with memory of its own."""
        largest: dict[DType, int] = {}
        for outer in changed:
            largest[outer.spec.dtype] = max(outer.spec.size, largest.get(outer.spec.dtype, 0))
        for outer in self.outer_tensors.values():
            if outer.span is not None and (outer.span.size <= largest.get(outer.spec.dtype, 0) or outer in changed):
                self.storages[outer.placeholder] = outer.tensor._storage
                del self.storages[outer.span]

    def _input(self, like: Tensor | Node, storage: Storage) -> Node:
        node = prims.placeholder(tuple(self.sized_specs.get(id(like), like).shape), like.dtype)
        self.storages[node] = storage
        return node

    def adopt(self, tensor: Tensor) -> None:
        """Told of a tensor that the function made from data. A Parameter keeps its value, since it may be stored."""
        if type(tensor) is Tensor:
            self.adopt_constant(tensor)
        else:
            self.new_parameters[id(tensor)] = tensor

    def adopt_constant(self, tensor: Tensor) -> None:
        """Trace a tensor that the function made from Python data, so that every call starts from that data."""
        move_to(tensor, self.memory)
        node = self._input(tensor, tensor._storage)
        self._constants[node] = weakref.ref(tensor)
        tensor._spec, tensor._storage = spec_of(node.shape, node.dtype, None), self.new_variable(node)
        self.note(tensor)

    def is_constant(self, node: Node) -> bool:
        """Whether a value is the same on every call. Past some size, a graph is better run than grown."""
        if node in self._constants or self.op_count > _MAX_OPS_FOLDED:
            return node in self._constants
        seen, pending = {node}, [node]
        while pending:
            each = pending.pop()
            if each.prim.kind is Kind.CONTROL:  # some of its results may need nothing else
                return not self._sources(node)
            if each not in self._constants:
                if each.prim.kind is Kind.INPUT or each in self.storages:
                    return False
                pending += (operand for operand in each.inputs if operand not in seen)
                seen.update(each.inputs)
        return True

    def _sources(self, node: Node) -> set[Node]:
        """The values that it follows from, and that another call may not share."""
        known = (x for x in self._needed(node) if x.prim.kind is Kind.INPUT or x in self.storages)
        return {x for x in known if x not in self._constants}

    def _needed(self, node: Node) -> list[Node]:
        return sorted(prims.Liveness([node], self.storages).nodes, key=lambda each: each.serial)

    def read(self, tensor: Tensor) -> arrays.Array:
        return self.evaluate(self.node_of(tensor))

    def may_raise(self, node: Node) -> None:
        """A plan runs after the function has returned, too late for its `except`. There, the value is computed now."""
        frames = list(filter(is_users, handlers.stack()[: -self.outer_frames]))
        if self.journals:  # after a fault, the call is made again in Python
            return
        if not frames:
            node.origin.line = CallingLine(*node.origin.line)
        elif not self.open_maps and (self.checks_at_once or any(map(handlers.may_catch, frames))):
            self.evaluate(node)

    def evaluate(self, node: Node) -> arrays.Array:
        """A node's value. All else that the program still holds is computed with it, so nothing runs twice."""
        spec = spec_of(node.shape, node.dtype, self.memory)
        if self.is_constant(node):
            if node not in self.storages:
                # What the program still holds on the way is kept too, or a loop would redo all its earlier steps.
                kept = {variable.node for variable in self.unsettled}
                wanted = [x for x in self._needed(node) if (x is node or x in kept) and x not in self.storages]
                self._compute(wanted)
                self._constants.update(dict.fromkeys(wanted, lambda: None))
            return arrays.viewed(spec, self.storages[node]).copy()
        if self.flow is not None:
            self.flow.on_read()
            if self.varying_numbers and (sources := self._sources(node)) <= self.varying_numbers.keys():
                for source in sources:  # with constants for those, the call has a plan
                    self.varying_numbers[source]()
        self.pin_sizes()
        self.is_dynamic = True
        if (node := self._unmarked(node)) not in self.storages:
            self.run_pending(node)
        return arrays.viewed(spec, self.storages[node])

    def run_pending(self, *nodes: Node) -> None:
        """Compute `nodes` and all that the program holds."""
        self.pin_sizes()
        self.is_dynamic = True
        held = [] if self.open_maps else [(each, self._unmarked(each.node)) for each in self.unsettled]
        live = [(variable, value) for variable, value in held if value not in self.storages]
        self.computed_now([*nodes, *(value for _, value in live)])
        self.op_count = 0
        if not self.open_transforms:  # dropping the history keeps a long loop's memory flat
            for variable, value in live:
                variable.node = self._input(value, self.storages[value])
        if not self.open_maps:
            self.unsettled.clear()

    def computed_now(self, nodes: Iterable[Node]) -> None:
        if wanted := sorted({node for node in nodes if node not in self.storages}, key=lambda node: node.serial):
            graph = self._compute(wanted)
            if self.segments is not None:
                self.segments.append(graph)

    def _plan(self, graph: Graph) -> Plan:
        if self.symbols is not None:
            self.plans = SizedPlans(graph, self.backend, self.fuse)
            return self.plans.at(self.symbols.values)
        plan = plan_for(graph, self.backend, self.fuse)
        for observer in observers if self.name else ():
            observer(self, graph, plan)
        return plan

    def _compute(self, nodes: Sequence[Node]) -> Graph:
        graph = Graph(self._inputs_of(nodes), tuple(nodes))
        if self.symbols is not None and graph.has_sizes:
            self.pin_sizes()
        outer, building.may_raise = building.may_raise, lambda _: None  # the compiler's nodes are not the program's
        try:
            plan = plan_for(graph, self.backend, self.fuse)
        finally:
            building.may_raise = outer
        try:
            outputs = plan.run([self.storages[each] for each in graph.inputs])
        except (IndexError, ValueError):
            if self.flow is not None:
                self.flow.on_fault()
            raise
        self.storages.update(zip(nodes, outputs))
        return graph

    def _unmarked(self, node: Node) -> Node:
        """A marker needs no memory of its own, and `grad` puts one on every weight."""
        while self.open_transforms and node.prim.kind is Kind.MARKER and node not in self.storages:
            node = node.inputs[0]
        return node

    def _inputs_of(self, roots: Iterable[Node]) -> tuple[Node, ...]:
        nodes = ancestors(roots, self.storages)
        if any(node.prim.kind is Kind.INPUT and node not in self.storages for node in nodes):
            message = "this value differs along a mapped axis, so Python cannot read it. Use ops.select, not `if`."
            raise explained(TypeError(message), "Tensor")
        return tuple(node for node in nodes if node in self.storages)

    def finish(self, result: Any) -> Recording:
        result = tree.mapped(lambda leaf: self.node_of(leaf) if isinstance(leaf, Tensor) else leaf, result)
        outputs = (*tree.leaves(result, Node), *([self.traps.node] if self.traps else []))
        changed = [outer for outer in self.outer_tensors.values() if outer.variable.node is not outer.placeholder]
        # A later call would start from what this one assigned, where the function would make the Parameter anew.
        self.is_dynamic |= any(id(outer.tensor) in self.new_parameters for outer in changed)
        self._separate_views(changed)
        writes = tuple((outer.placeholder, outer.variable.node) for outer in changed)
        inputs = self._inputs_of((*outputs, *(node for write in writes for node in write)))
        return Recording(Graph(inputs, outputs, writes), [self.storages[node] for node in inputs], result)

    def run(self, recording: Recording) -> tuple[Plan, Any]:
        """Run a finished trace once: its plan, and what the function returns."""
        graph = recording.graph
        plan = self._plan(graph)
        outputs = plan.run(recording.storages)
        for outer in self.outer_tensors.values():
            tensor, node = outer.tensor, outer.placeholder
            if tensor._spec.memory is not self.memory and outer.variable.node is not node:
                spec = spec_of(node.shape, node.dtype, self.memory)
                arrays.copy_into(spec, self.storages[node], tensor._spec.memory or HOST, tensor._storage)
        kinds = mapped(hint, [node.type for node in graph.outputs])
        tensors = (tensor_on(spec_of(shape, dtype, self.memory), at) for (shape, dtype), at in zip(kinds, outputs))
        return plan, tree.refilled(recording.result, Node, tensors)

    def close(self) -> None:
        """End the trace. Constants that the function kept become ordinary tensors; other traced ones are void."""
        for node, reference in list(self._constants.items()):
            tensor = reference()
            if tensor is not None and self.owns(tensor) and tensor._storage.node is node:
                tensor._spec = spec_of(node.shape, node.dtype, self.memory)
                tensor._storage = arrays.moved(tensor._spec, self.storages[node], self.memory)
        for variable in self._variables:
            variable.trace = None
        # Variables point back here; without this, the arguments would live until the next garbage collection.
        self.flow = self.traps = self.on_outer_tensor = None
        sized_traces.discard(self)
        self.outer_tensors.clear()
        self.new_parameters.clear()
        self.storages.clear()
