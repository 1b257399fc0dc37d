"""Optimisers' update rules. Each is pointwise, so that it reads and writes its tensors in one kernel."""

from __future__ import annotations

import functools
from typing import Any

from ... import prims
from ...ir.graph import Node
from ...library.checks import require_shape
from ...library.operands import converted
from ...prims import absolute, maximum, select, sqrt
from .update_rule import Number, averaged, rule_returning_var, update_rule


def _sign(x: Node) -> Node:
    return select(x > 0, prims.constant(1, x.dtype), select(x < 0, -1, x))


def _shrunk(x: Node, by: Node) -> Node:
    """Moved towards 0, but not past it."""
    return _sign(x) * maximum(absolute(x) - by, 0)


@functools.partial(rule_returning_var, takes_integers=True)
def gradient_descent(var: Node, alpha: Number, delta: Node) -> Any:
    """Takes `alpha * delta` from `var`, and returns it."""
    return [var - delta * alpha]


@rule_returning_var
def proximal_gradient_descent(var: Node, alpha: Number, l1: Number, l2: Number, delta: Node) -> Any:
    """A gradient step followed by L1 and L2 shrinkage. Returns `var`."""
    return [_shrunk(var - delta * alpha, alpha * l1) / (1 + alpha * l2)]


@rule_returning_var
def apply_momentum(
    variable: Node,
    accumulation: Node,
    learning_rate: Number,
    gradient: Node,
    momentum: Number,
    use_nesterov: bool = False,
    use_locking: bool = False,
    gradient_scale: float = 1.0,
) -> Any:
    """Adds the gradient to the decayed `accumulation`, and steps along that. Returns `variable`."""
    gradient = gradient if gradient_scale == 1 else gradient * gradient_scale
    velocity = accumulation * momentum + gradient
    return variable - (gradient + velocity * momentum if use_nesterov else velocity) * learning_rate, velocity


@update_rule
def keras_momentum(
    var: Node,
    accum: Node,
    lr: Number,
    grad: Node,
    momentum: Number,
    use_locking: bool = False,
    use_nesterov: bool = False,
) -> Any:
    """Momentum with the learning rate inside `accum`. Returns (var, accum)."""
    velocity = accum * momentum - grad * lr
    return var + (velocity * momentum - grad * lr if use_nesterov else velocity), velocity


@rule_returning_var
def _sgd(
    var: Node, accum: Node, stat: Node, gradient: Node, lr: Number, momentum: Number, dampening: float, nesterov: bool
) -> Any:
    velocity = select(stat > 0, gradient, accum * momentum + gradient * (1 - dampening))
    step = select(momentum > 0, gradient + velocity * momentum if nesterov else velocity, gradient)
    return var - step * lr, select(momentum > 0, velocity, accum), select(momentum > 0, 0, stat)


def sgd(
    parameters: Node,
    gradient: Node,
    learning_rate: Number,
    accum: Node,
    momentum: Number,
    stat: Node,
    dampening: float = 0.0,
    weight_decay: float = 0.0,
    nesterov: bool = False,
) -> Node:
    """Gradient descent with momentum. `stat` is 1 where `accum` has yet to start. Returns `parameters`."""
    require_shape("gradient", gradient, parameters.shape)
    if weight_decay:
        gradient = converted(gradient, parameters.dtype) + parameters * weight_decay
    return _sgd(parameters, accum, stat, gradient, learning_rate, momentum, dampening, nesterov)


@update_rule
def adadelta(var: Node, accum: Node, accum_update: Node, lr: Number, rho: Number, epsilon: Number, grad: Node) -> Any:
    """Scales the gradient by the ratio of recent steps to recent gradients. Returns (var, accum, accum_update)."""
    accum = averaged(accum, grad * grad, rho)
    step = sqrt(accum_update + epsilon) * grad / sqrt(accum + epsilon)
    return var - step * lr, accum, averaged(accum_update, step * step, rho)


@update_rule
def adagrad(var: Node, accum: Node, lr: Number, grad: Node, epsilon: float = 0.0, update_slots: bool = True) -> Any:
    """Divides the gradient by the root of the sum of its squares so far. Returns (var, accum)."""
    accum = accum + grad * grad if update_slots else accum
    return var - grad * lr / (sqrt(accum) + epsilon), accum


@update_rule
def proximal_adagrad(
    var: Node, accum: Node, lr: Number, l1: Number, l2: Number, grad: Node, use_locking: bool = False
) -> Any:
    """An Adagrad step followed by L1 and L2 shrinkage. Returns (var, accum)."""
    accum = accum + grad * grad
    rate = lr / sqrt(accum)
    return _shrunk(var - grad * rate, rate * l1) / (1 + rate * l2), accum


@rule_returning_var
def adagrad_da(
    var: Node,
    gradient_accumulator: Node,
    gradient_squared_accumulator: Node,
    grad: Node,
    lr: Number,
    l1: Number,
    l2: Number,
    global_step: Number,
    use_locking: bool = False,
) -> Any:
    """Adagrad by dual averaging: `var` follows from the two sums alone. Returns `var`."""
    total, squares = gradient_accumulator + grad, gradient_squared_accumulator + grad * grad
    shrunk = _shrunk(total, maximum(l1, 0) * global_step)
    return -lr * shrunk / (l2 * global_step * lr + sqrt(squares)), total, squares


@rule_returning_var
def ftrl(
    var: Node,
    accum: Node,
    linear: Node,
    grad: Node,
    lr: Number,
    l1: Number,
    l2: Number,
    lr_power: Number,
    use_locking: bool = False,
) -> Any:
    """Follow the regularised leader. Returns `var`."""
    grown = accum + grad * grad
    before, after = (prims.power(each, -lr_power) for each in (accum, grown))
    linear = linear + grad - (after - before) / lr * var
    return select(absolute(linear) <= l1, 0, (_sign(linear) * l1 - linear) / (after / lr + 2 * l2)), grown, linear


@rule_returning_var
def rms_prop(
    var: Node,
    mean_square: Node,
    moment: Node,
    learning_rate: Number,
    grad: Node,
    decay: Number,
    momentum: Number,
    epsilon: Number,
    use_locking: bool = False,
) -> Any:
    """Divides the gradient by its recent root mean square. Returns `var`."""
    mean_square = averaged(mean_square, grad * grad, decay)
    moment = moment * momentum + grad * learning_rate / sqrt(mean_square + epsilon)
    return var - moment, mean_square, moment


@rule_returning_var
def centered_rms_prop(
    var: Node,
    mean_gradient: Node,
    mean_square: Node,
    moment: Node,
    grad: Node,
    learning_rate: Number,
    decay: Number,
    momentum: Number,
    epsilon: Number,
    use_locking: bool = False,
) -> Any:
    """Divides the gradient by its recent standard deviation, where that is positive. Returns `var`."""
    mean, mean_square = averaged(mean_gradient, grad, decay), averaged(mean_square, grad * grad, decay)
    spread = mean_square - mean * mean + epsilon
    moment = select(spread <= 0, moment, moment * momentum + grad * learning_rate / sqrt(spread))
    return select(spread <= 0, var, var - moment), mean, mean_square, moment


@update_rule
def add_sign(var: Node, m: Node, lr: Number, alpha: Number, sign_decay: Number, beta: Number, grad: Node) -> Any:
    """Steps further where the gradient agrees in sign with its average, by a term. Returns (var, m)."""
    m = averaged(m, grad, beta)
    return var - (_sign(grad) * _sign(m) * sign_decay + alpha) * grad * lr, m


@update_rule
def power_sign(var: Node, m: Node, lr: Number, logbase: Number, sign_decay: Number, beta: Number, grad: Node) -> Any:
    """Steps further where the gradient agrees in sign with its average, by a factor. Returns (var, m)."""
    m = averaged(m, grad, beta)
    return var - prims.exp(_sign(grad) * _sign(m) * (logbase * sign_decay)) * grad * lr, m
