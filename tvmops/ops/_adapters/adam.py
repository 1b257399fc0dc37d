"""The update rules that keep two moments: Adam, its variants, and LAMB."""

from __future__ import annotations

from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library.checks import Value, require_float, require_shape
from ...library.operands import converted, working_dtype
from ...library.state import assign
from ...prims import absolute, maximum, select, sqrt
from .update_rule import Number, averaged, update_rule


def _unbiased_rate(lr: Node, beta1_power: Node, beta2_power: Node) -> Node:
    return lr * sqrt(1 - beta2_power) / (1 - beta1_power)


@update_rule
def adam(
    var: Node,
    m: Node,
    v: Node,
    beta1_power: Number,
    beta2_power: Number,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    gradient: Node,
    use_locking: bool = False,
    use_nesterov: bool = False,
) -> Any:
    """One step of Adam; the powers are the betas raised to the step's number. Returns (var, m, v)."""
    m, v = averaged(m, gradient, beta1), averaged(v, gradient * gradient, beta2)
    direction = averaged(m, gradient, beta1) if use_nesterov else m
    return var - direction * _unbiased_rate(lr, beta1_power, beta2_power) / (sqrt(v) + epsilon), m, v


@update_rule
def amsgrad_v2(
    var: Node,
    m: Node,
    v: Node,
    vhat: Node,
    beta1_power: Number,
    beta2_power: Number,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    grad: Node,
    use_locking: bool = False,
) -> Any:
    """Adam that divides by the largest second moment so far. Returns (var, m, v, vhat)."""
    m, v = averaged(m, grad, beta1), averaged(v, grad * grad, beta2)
    vhat = maximum(vhat, v)
    return var - m * _unbiased_rate(lr, beta1_power, beta2_power) / (sqrt(vhat) + epsilon), m, v, vhat


def amsgrad(
    var: Node,
    m: Node,
    v: Node,
    vhat: Node,
    beta1_power: Number,
    beta2_power: Number,
    lr: Number,
    grad: Node,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    use_locking: bool = False,
) -> Any:
    """Adam that divides by the largest second moment so far. Returns (var, m, v, vhat)."""
    return amsgrad_v2(var, m, v, vhat, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad)


@update_rule
def adam_weight_decay(
    var: Node,
    m: Node,
    v: Node,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    decay: Number,
    gradient: Node,
    use_locking: bool = False,
) -> Any:
    """Adam without bias correction, and with weight decay outside the moments. Returns (var, m, v)."""
    m, v = averaged(m, gradient, beta1), averaged(v, gradient * gradient, beta2)
    return var - (m / (sqrt(v) + epsilon) + var * decay) * lr, m, v


@update_rule
def adamax(
    var: Node,
    m: Node,
    v: Node,
    beta1_power: Number,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    grad: Node,
) -> Any:
    """Adam with the decayed largest magnitude in place of the second moment. Returns (var, m, v)."""
    m, v = averaged(m, grad, beta1), maximum(v * beta2, absolute(grad))
    return var - m * (lr / (1 - beta1_power)) / (v + epsilon), m, v


def _unbiased(moment: Node, beta: Node, steps: Node) -> Node:
    return moment / (1 - prims.power(beta, steps))


def _norm(x: Node) -> Node:
    return prims.reshape(sqrt(prims.reduce_sum(x * x, range(x.ndim))), ())


@update_rule
def lamb(
    var: Node,
    m: Node,
    v: Node,
    lr: Number,
    beta1: Number,
    beta2: Number,
    epsilon: Number,
    decay: Number,
    step: Number,
    gradient: Node,
) -> Any:
    """Adam with weight decay, whose step is scaled to the norm of `var`, by at most 10. Returns (var, m, v)."""
    m, v = averaged(m, gradient, beta1), averaged(v, gradient * gradient, beta2)
    mean, square = _unbiased(m, beta1, step), _unbiased(v, beta2, step)
    size, reach = _norm(var), _norm(mean / sqrt(square + epsilon) + var * decay)
    trust = select((size > 0) & (_norm(gradient) > 0), prims.minimum(size / reach, 10), 1)
    return var - (mean / (sqrt(square) + epsilon) + var * decay) * (trust * lr), m, v


def lamb_direction(
    gradient: Node,
    v: Node,
    m: Node,
    var: Node,
    beta1: Value,
    sub1: Value,
    beta2: Value,
    sub2: Value,
    epsilon: Value,
    steps: Value,
    decay_flag: Value,
    weight_decay: Value,
) -> tuple[Node, Node, Node]:
    """The first half of LAMB: updates the moments, and returns (the direction, v, m). `sub1` is `1 - beta1`."""
    require_float(var)
    for name, tensor in (("gradient", gradient), ("v", v), ("m", m)):
        require_shape(name, tensor, var.shape)

    def wide(value: Value) -> Node:
        return converted(value, working_dtype(var.dtype))

    new_v = wide(v) * wide(beta2) + wide(gradient) * wide(gradient) * wide(sub2)
    new_m = wide(m) * wide(beta1) + wide(gradient) * wide(sub1)
    mean, square = _unbiased(new_m, wide(beta1), wide(steps)), _unbiased(new_v, wide(beta2), wide(steps))
    direction = mean / (sqrt(square) + wide(epsilon)) + wide(var) * (wide(weight_decay) * wide(decay_flag))
    return prims.cast(direction, var.dtype), assign(v, new_v), assign(m, new_m)


def lamb_step(w_norm: Value, g_norm: Value, lr: Value, update: Node, var: Node) -> Node:
    """The second half of LAMB: a step along `update`, scaled by `w_norm / g_norm` if both are positive."""
    require_float(var)
    size, reach, rate, direction, old = (
        converted(x, working_dtype(var.dtype)) for x in (w_norm, g_norm, lr, update, var)
    )
    return assign(var, old - direction * (select((size > 0) & (reach > 0), size / reach, 1) * rate))
