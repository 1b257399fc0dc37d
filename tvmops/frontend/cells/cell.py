"""The Cell: a network, or a part of one."""

from __future__ import annotations

import functools
import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from ... import _settings
from ..._errors import explained, explaining
from ...compiler.pipeline import plan_for
from ...ir.dtypes import DType
from ..calls.compiled import Compiled
from ..effects.sites import current
from ..effects.trust import Role, with_role
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.arrays import is_foreign
from ..tensors.declarations import Declaration, check_inputs, declaration_of
from ..tensors.foreign import Foreign, bridged
from ..tensors.parameter import UNNAMED, Parameter, assign
from ..tensors.tensor import Tensor, borrowed_tensor, tensor_on
from ..tracing.bprop import OwnGradient
from ..tracing.precision import Mixed
from ..tracing.trace import Trace
from . import cell_state
from .hooks import Hooked

C = TypeVar("C", bound="Cell")


class _Children(OrderedDict[str, "Cell"]):
    def __init__(self, owner: Cell) -> None:
        self._owner = owner
        for name, cell in owner.name_cells().items():
            super().__setitem__(name, cell)

    def __setitem__(self, name: str, cell: Cell) -> None:
        names = {parameter: parameter.name for parameter in cell.get_parameters()}
        self._owner.insert_child_to_cell(name, cell)
        super().__setitem__(name, cell)
        for parameter, old in names.items():  # a wrapper must not change the names in a checkpoint
            parameter.name = old


class Cell(Hooked):
    """The base of layers and networks. Subclass it, make layers and Parameters in `__init__`, and define `construct`.

    Calling it runs `construct` op by op in PyNative mode, and as one compiled plan in graph mode. It starts outside
    training; see `set_train`. A method `bprop(self, *inputs, out, dout)` replaces its gradient.

    Args:
        auto_prefix: Whether the Parameters of a Cell that is stored in an attribute are named after their path.
        flags: Attributes to set, as `add_flags` does.

    Returns:
        When it is called, whatever `construct` returns: a Tensor, or any nesting of them.

    Example:
        >>> from tvmops import Parameter, Tensor, nn
        >>> class Scale(nn.Cell):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.factor = Parameter(Tensor(2.0))
        ...
        ...     def construct(self, x):
        ...         return x * self.factor
        >>> net = Scale()
        >>> net(Tensor([1.0, 3.0])).tolist()
        [2.0, 6.0]
        >>> [weight.name for weight in net.trainable_params()]
        ['factor']
    """

    __slots__ = ("_compiled", "__dict__", "__weakref__")
    _compiled: Compiled
    training = False
    _auto_prefix = True
    requires_grad = False
    _declared: tuple[Any, ...] = ()
    _precision: DType | Mixed | None = None
    _buffers: Mapping[str, bool] = {}  # whether `state_dict` has each

    def __init__(self, auto_prefix: bool = True, flags: dict[str, Any] | None = None) -> None:
        self.training, self._auto_prefix = False, auto_prefix
        self.add_flags(**flags or {})

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        raise explained(NotImplementedError("it has no `construct`. Define that method."), type(self).__name__)

    @with_role(Role.FORWARDS)
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if (_settings.current.mode and self._precision is None) or this_thread.trace is not None:  # GRAPH_MODE is 0
            for value in (*args, *kwargs.values()) if kwargs else args:
                if type(value) is not Tensor and this_thread.trace is None and _holds_foreign(value):
                    args, kwargs = tree.mapped(
                        lambda leaf: borrowed_tensor(leaf) if is_foreign(leaf) else leaf, (args, kwargs)
                    )
                    break
            return self._run(*args, **kwargs)
        try:
            compiled = self._compiled
        except AttributeError:
            compiled = self._compiled = Compiled(self._run, type(self).__name__)
        return compiled.call(args, kwargs)

    @with_role(Role.FORWARDS)
    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is None:
            if self._declared:
                self._check_inputs(args, kwargs)
            return (
                self._run_with_hooks(self.construct, args, kwargs) if self._hooks else self.construct(*args, **kwargs)
            )
        read = current.observer.attribute
        if read(self, "_declared"):
            self._check_inputs(args, kwargs)
        if read(self, "_hooks"):
            return read(self, "_run_with_hooks")(self._traced, args, kwargs)
        return self._traced(*args, **kwargs)

    def _check_inputs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        check_inputs(self.cls_name, self._declared, self._in_order(args, kwargs), same_constants=False)

    @with_role(Role.FORWARDS)
    def _traced(self, *args: Any, **kwargs: Any) -> Any:
        trace, observer = this_thread.trace, current.observer
        assert trace is not None
        if trace.has_foreign and tree.leaves((args, kwargs), Foreign):
            return bridged(self._traced, args, kwargs)
        outer, trace.precision = trace.precision, observer.attribute(self, "_precision") or trace.precision
        if not trace.open_cells:
            trace.layers = self._layers()
        outer_layer, trace.layer = trace.layer, trace.layers.get(id(self), trace.layer)
        trace.open_cells += 1
        try:
            construct = observer.bound(observer.attribute(self, "construct"), args, kwargs)
            if trace.open_transforms and observer.use(observer.attribute(self, "bprop", None)) is not None:
                observer.use(observer.attribute(self, "internal_params", ()))
                return OwnGradient(self, observer.use(self._in_order(args, kwargs))).attached(observer.use(construct()))
            return construct()
        finally:
            trace.precision, trace.layer = outer, outer_layer
            trace.open_cells -= 1

    def _layers(self) -> dict[int, str]:
        """The path of each Cell within this one, by id. It only labels kernels, so no subclass's code runs for it."""
        paths, pending = {id(self): ""}, [self]
        for parent in pending:
            for name, cell in Cell.name_cells(parent).items():
                if id(cell) not in paths:
                    paths[id(cell)] = f"{paths[id(parent)]}.{name}".removeprefix(".")
                    pending.append(cell)
        return paths

    def to_float(self: C, dst_type: DType) -> C:
        """Let every op within this Cell get its float tensors in `dst_type`. Parameters keep their own dtype."""
        if not (isinstance(dst_type, DType) and dst_type.is_float):
            raise explained(ValueError(f"`dst_type` is {dst_type!r}. Pass a float type, such as float16."), "to_float")
        return self.add_flags_recursive(_precision=dst_type)

    def set_inputs(self, *inputs: Any, **named: Any) -> None:
        """Declare the inputs, such as `Tensor(shape=[None, 3], dtype=float32)`. Calls are checked against them."""
        with explaining("set_inputs"):
            self._declared = tree.mapped(declaration_of, self._in_order(inputs, named))

    def _in_order(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        if not kwargs:
            return args
        bound = inspect.signature(self.construct).bind(*args, **kwargs)
        return *bound.args, *bound.kwargs.values()

    def get_inputs(self) -> tuple[Any, ...]:
        """What `set_inputs` declared."""
        return tree.mapped(
            lambda leaf: tensor_on(leaf.spec, leaf) if isinstance(leaf, Declaration) else leaf, self._declared
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def __setattr__(self, name: str, value: Any) -> None:
        present = self.__dict__.get(name)
        if (
            isinstance(present, Parameter)
            and not isinstance(value, Parameter)
            and isinstance(value, Tensor | int | float)
        ):
            assign(present, value)
            return
        if value is present and name in self.__dict__:
            return
        if isinstance(value, Cell) and self._auto_prefix:
            value.update_parameters_name(f"{name}.")
        for path, parameter in _parameters_in(name, value):
            if parameter.name == UNNAMED:
                parameter.name = path
        object.__setattr__(self, name, value)

    def _only_stores(self, name: str, value: Any) -> bool:
        """Whether `__setattr__` does nothing else, so that a traced call need not depend on the value it replaces."""
        is_named = isinstance(value, Cell) or _parameters_in(name, value)
        return not is_named and not isinstance(self.__dict__.get(name), Parameter)

    __setattr__.only_stores = _only_stores  # type: ignore[attr-defined]

    def name_cells(self) -> OrderedDict[str, Cell]:
        """The Cells directly within this one."""
        first_names = {id(cell): name for name, cell in reversed(vars(self).items()) if isinstance(cell, Cell)}
        return OrderedDict((name, cell) for name, cell in vars(self).items() if first_names.get(id(cell)) == name)

    @property
    def _cells(self) -> _Children:
        """Projects replace a layer with `cell._cells[name] = other`."""
        return _Children(self)

    def cells(self) -> list[Cell]:
        return list(self.name_cells().values())

    def cells_and_names(self, cells: set[int] | None = None, name_prefix: str = "") -> Iterator[tuple[str, Cell]]:
        """This Cell and all within it, each once, with its path."""
        seen = set() if cells is None else cells
        if id(self) not in seen:
            seen.add(id(self))
            yield name_prefix, self
            for name, cell in self.name_cells().items():
                yield from cell.cells_and_names(seen, f"{name_prefix}.{name}" if name_prefix else name)

    def parameters_and_names(self, name_prefix: str = "", expand: bool = True) -> Iterator[tuple[str, Parameter]]:
        """Each Parameter once, with its path. Without `expand`, only this Cell's own."""
        seen = set()
        for prefix, cell in self.cells_and_names(name_prefix=name_prefix) if expand else [(name_prefix, self)]:
            for attribute, value in list(vars(cell).items()):
                for path, parameter in _parameters_in(attribute, value):
                    if id(parameter) not in seen:
                        seen.add(id(parameter))
                        yield f"{prefix}.{path}" if prefix else path, parameter

    def get_parameters(self, expand: bool = True) -> Iterator[Parameter]:
        return (parameter for _, parameter in self.parameters_and_names(expand=expand))

    def trainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if parameter.requires_grad]

    def untrainable_params(self, recurse: bool = True) -> list[Parameter]:
        return [parameter for parameter in self.get_parameters(recurse) if not parameter.requires_grad]

    def parameters_dict(self, recurse: bool = True) -> OrderedDict[str, Parameter]:
        return OrderedDict((parameter.name, parameter) for parameter in self.get_parameters(recurse))

    def update_parameters_name(self, prefix: str = "", recurse: bool = True) -> None:
        """Name each Parameter `prefix` followed by its path."""
        for path, parameter in list(self.parameters_and_names(expand=recurse)):
            parameter.name = prefix + path

    def insert_child_to_cell(self, child_name: str, child_cell: Cell) -> None:
        vars(self)[child_name] = child_cell

    def insert_param_to_cell(self, param_name: str, param: Parameter) -> None:
        setattr(self, param_name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Keep a tensor that is not trained as an attribute, and if it is `persistent`, in `state_dict`."""
        if not isinstance(name, str) or not isinstance(tensor, Tensor | None):
            message = f"got {name!r} and a {type(tensor).__name__}. Pass a name and a Tensor."
            raise explained(TypeError(message), "register_buffer")
        if not name or "." in name or (hasattr(self, name) and name not in self._buffers):
            raise explained(KeyError(f"{name!r} is empty, dotted or taken. Pass another name."), "register_buffer")
        vars(self).update({name: tensor, "_buffers": {**self._buffers, name: persistent}})

    def named_buffers(self) -> Iterator[tuple[str, Tensor]]:
        return iter(cell_state.buffers_of(self))

    def buffers(self) -> Iterator[Tensor]:
        return (buffer for _, buffer in self.named_buffers())

    def state_dict(self, *, prefix: str = "") -> OrderedDict[str, Tensor]:
        """The Parameters and persistent buffers themselves, by path."""
        return cell_state.state_of(self, prefix)

    def load_state_dict(self, state_dict: Mapping[str, Tensor], strict: bool = True) -> cell_state.Unmatched:
        """Overwrite the tensors that `state_dict` names. If any does not fit, none changes."""
        return cell_state.load_state(self, state_dict, strict)

    def init_parameters_data(self, auto_parallel_mode: bool = False) -> dict[Parameter, Parameter]:
        """Parameters are filled when they are made, so each stands for itself."""
        return {parameter: parameter for parameter in self.get_parameters()}

    def set_grad(self: C, requires_grad: bool = True) -> C:
        """Only sets the attribute: any Cell can be differentiated."""
        return self.add_flags(requires_grad=requires_grad)

    def _hint(self: C, *args: object, **kwargs: object) -> C:
        """Recomputation, sharding and compiler settings change no result, and are ignored."""
        return self

    recompute = shard = set_jit_config = set_comm_fusion = set_broadcast_flag = update_cell_prefix = _hint

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Build the kernels that a call in graph mode will need for such arguments, without changing any tensor."""
        with Compiled(self._run, self.cls_name).rehearsed(trace := Trace(), args, kwargs) as call:
            plan_for(call.finished.graph, trace.backend, trace.fuse)

    def get_sub_cell(self, target: str) -> Cell:
        """The Cell at a dotted path."""
        return functools.reduce(getattr, filter(None, target.split(".")), self)

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        return dict(self.named_buffers())[target]

    def compile_and_run(self, *args: Any, **kwargs: Any) -> Any:
        return self(*args, **kwargs)

    def set_train(self: C, mode: bool = True) -> C:
        return self.add_flags_recursive(training=mode)

    def add_flags(self: C, **flags: Any) -> C:
        vars(self).update(flags)
        return self

    def add_flags_recursive(self: C, **flags: Any) -> C:
        for _, cell in self.cells_and_names():
            cell.add_flags(**flags)
        return self

    def apply(self: C, fn: Callable[[Cell], object]) -> C:
        """Call `fn` on every Cell within this one, and then on this one."""
        for cell in self.cells():
            cell.apply(fn)
        fn(self)
        return self

    @property
    def cls_name(self) -> str:
        return type(self).__name__

    def extend_repr(self) -> str:
        """What to show of this Cell's own settings."""
        return ""

    def __repr__(self) -> str:
        lines = [f"({name}): {cell!r}".replace("\n", "\n  ") for name, cell in self.name_cells().items()]
        return (
            f"{self.cls_name}({self.extend_repr()}"
            + "".join(f"\n  {line}" for line in lines)
            + "\n" * bool(lines)
            + ")"
        )


def _holds_foreign(value: object) -> bool:
    return any(map(is_foreign, tree.leaves(value))) if type(value) in (tuple, list, dict) else is_foreign(value)


def _parameters_in(name: str, value: object) -> list[tuple[str, Parameter]]:
    if isinstance(value, Parameter):
        return [(name, value)]
    if isinstance(value, tuple | list) and value and all(isinstance(item, Parameter) for item in value):
        return [(f"{name}.{at}" if item.name == UNNAMED else item.name, item) for at, item in enumerate(value)]
    return []
