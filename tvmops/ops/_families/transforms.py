"""Differentiation and `vmap`."""

from collections.abc import Callable
from typing import Any

from ... import prims
from ...frontend.cells.hooks import Tap
from ...frontend.tensors import tree
from ...frontend.tensors.active import this_thread
from ...frontend.transforms import gradient, jacobian, taylor
from ...frontend.transforms.vmap import vmap as _vmap
from ...ir.graph import Node
from .._bind import Primitive, exported, function, primitive


def _stop_gradient(value: Any) -> Any:
    """The same values, through which no gradient passes."""
    return tree.mapped(lambda leaf: prims.stop_gradient(leaf) if isinstance(leaf, Node) else leaf, value)


StopGradient = primitive("StopGradient", _stop_gradient)
stop_gradient = function(_stop_gradient, "stop_gradient")

GradOperation = exported(gradient.GradOperation)
grad, value_and_grad = exported(gradient.grad), exported(gradient.value_and_grad)
get_grad = exported(gradient.get_grad)
vjp, jvp = exported(jacobian.vjp), exported(jacobian.jvp)
jacrev, jacfwd = exported(jacobian.jacrev), exported(jacobian.jacfwd)
vmap = exported(_vmap)
linearize, jet, derivative = exported(taylor.linearize), exported(taylor.jet), exported(taylor.derivative)


class InsertGradientOf(Primitive):
    """Returns its input, whose gradient passes through `f`."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self.f = f

    def _changed(self, gradients: tuple[Any, ...]) -> Any:
        return self.f(gradients[0] if len(gradients) == 1 else gradients)

    def __call__(self, input_x: Any) -> Any:
        def changed(gradients: tuple[Any, ...]) -> Any:
            return gradients if (found := self._changed(gradients)) is None else tuple(tree.leaves(found))

        trace = this_thread.trace
        return Tap(self.name, changed)(input_x) if trace is not None and trace.open_transforms else input_x


class HookBackward(InsertGradientOf):
    """Returns its input. `hook_fn` gets the tuple of its gradients, and may return others."""

    def __init__(self, hook_fn: Callable[..., Any], cell_id: str = "") -> None:
        super().__init__(hook_fn)

    def _changed(self, gradients: tuple[Any, ...]) -> Any:
        return self.f(gradients)
