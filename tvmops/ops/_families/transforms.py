"""Differentiation and `vmap`."""

from typing import Any

from ... import prims
from ...frontend.tensors import tree
from ...frontend.transforms import gradient, jacobian
from ...frontend.transforms.vmap import vmap as _vmap
from ...ir.graph import Node
from .._bind import exported, function, primitive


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
