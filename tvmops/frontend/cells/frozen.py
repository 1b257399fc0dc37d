"""A copy of a network whose weights the compiler takes as constants."""

from __future__ import annotations

import copy
from typing import Any

from ..._errors import explained, explaining
from ...compiler.precision import checked_precision, warn_of_lost_precision
from ..calls.compiled import Compiled
from ..effects.sites import current
from ..effects.trust import Role, with_role
from ..tensors import tree
from ..tensors.active import this_thread
from ..tensors.tensor import Tensor
from ..tracing.freezing import Freezer, next_serial
from .cell import Cell


def freeze(net: Cell, precision: str = "float32") -> Cell:
    """A copy of a network for inference, whose weights are constants.

    The compiler then folds its norms, packs each weight once, chooses layouts, and picks algorithms that round
    differently. The copy is compiled in either mode. Later changes to `net` do not reach it.

    Args:
        net: A Cell, in training or not. Tensors that it assigns to, such as a cache, remain the copy's own state.
        precision: "bfloat16" or "int8" rounds the weights of products and convolutions to that type, and on some
            processors their inputs too. Results keep their dtypes. The default rounds nothing.

    Returns:
        A Cell with no Parameters, which is called as `net` is. It can be explained, tuned, pickled and exported.

    Example:
        >>> import tvmops
        >>> net = tvmops.nn.Dense(2, 1, weight_init="ones", bias_init="zeros")
        >>> frozen = tvmops.freeze(net)
        >>> _ = net.weight.set_data(0.0)
        >>> frozen(tvmops.Tensor([[1.0, 2.0]])).tolist()
        [[3.0]]
    """
    if not isinstance(net, Cell):
        message = f"got a {type(net).__name__}. Pass a Cell; wrap a function and its weights in one."
        raise explained(TypeError(message), "freeze")
    if this_thread.trace is not None:
        raise explained(RuntimeError("it was called within a compiled call. Freeze the network before."), "freeze")
    with explaining("freeze"):
        checked_precision(precision)
    if isinstance(net, Frozen):
        _, (network, constants, own) = net.__reduce__()
        return Frozen(*copy.deepcopy((network, constants)), own if precision == "float32" else precision)
    copies: dict[int, Any] = {}
    try:
        network = copy.deepcopy(net, copies)
    except (TypeError, copy.Error) as error:
        message = f"{net.cls_name} cannot be copied: {error}. Keep that object outside the Cell."
        raise explained(TypeError(message), "freeze") from error
    return Frozen(network.set_train(False), [each for each in copies.values() if isinstance(each, Tensor)], precision)


class Frozen(Cell):
    """What `freeze` returns. The network lies in a slot, so `set_train` and optimisers do not find it."""

    __slots__ = ("_network", "_freezer", "_constant_count", "_has_state")

    def __init__(self, network: Cell, constants: list[Tensor], precision: str) -> None:
        super().__init__(auto_prefix=False)
        self._network, self._freezer, self._constant_count = network, Freezer(constants, precision), len(constants)
        self._has_state = False  # whether some call may have changed the network's Python
        self._declared = network._declared
        self._compiled = Compiled(self._run, network.cls_name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (self._network, list(self._freezer.tensors.values()), self._freezer.precision)

    @with_role(Role.FORWARDS)
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._compiled.call(args, kwargs) if this_thread.trace is None else self._run(*args, **kwargs)

    @with_role(Role.FORWARDS)
    def construct(self, *args: Any, **kwargs: Any) -> Any:
        trace, observer, since = this_thread.trace, current.observer, next_serial()
        if trace is None:
            return self(*args, **kwargs)
        result = observer.bound(observer.attribute(self, "_network"), args, kwargs)()
        self._has_state |= observer.has_written()
        if not observer.attribute(
            self, "_has_state"
        ):  # nobody else can reach the copy, and each check misses the cache
            observer.take_as_fixed(cell for _, cell in self._network.cells_and_names())
        if not trace.keeps_nodes:
            warn_of_lost_precision(self._freezer.precision)
        elif not trace.open_transforms:
            trace.fuse = True
            for tensor in self._freezer.rewrite(trace, since, tree.leaves(result, Tensor)):
                observer.pin(tensor)
            # Once a tensor turns out to be assigned to, no plan that took it as a constant may run again.
            self._constant_count = len(self._freezer.tensors)
            observer.attribute(self, "_constant_count")
        return result

    def extend_repr(self) -> str:
        return repr(self._network)
