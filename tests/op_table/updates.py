import numpy as np

from tests.op_table.row import Error, Row, Sample, T

VAR, SQUARES = T(5, 37), T(5, 37, low=0.5, high=2)
RATE = T(1, low=0.05, high=0.2)


def rule(name, formula, state, *rest, returns_all=True, errors=(), **attributes):
    """`formula` gives the new values of the `state` that the op's arguments start with."""

    def reference(*args, **kwargs):
        for array, value in zip(args, formula(*args, **kwargs)):
            array[...] = value
        return args[: len(state)] if returns_all else args[0]

    samples = [Sample(*state, *rest, **attributes)]
    return Row(name, reference, samples, updates=range(len(state)), gradient=False, errors=errors, tolerance=4)


def mix(average, sample, decay):
    return decay * average + (1 - decay) * sample


def shrink(x, by):
    return np.sign(x) * np.maximum(np.abs(x) - by, 0)


def adam(w, m, v, power1, power2, lr, beta1, beta2, eps, g, use_nesterov):
    m, v = mix(m, g, beta1), mix(v, g**2, beta2)
    return w - lr * np.sqrt(1 - power2) / (1 - power1) * mix(m, g, beta1) / (np.sqrt(v) + eps), m, v


def amsgrad(w, m, v, top, power1, power2, lr, beta1, beta2, eps, g):
    m, v = mix(m, g, beta1), mix(v, g**2, beta2)
    top = np.maximum(top, v)
    return w - lr * np.sqrt(1 - power2) / (1 - power1) * m / (np.sqrt(top) + eps), m, v, top


def adam_weight_decay(w, m, v, lr, beta1, beta2, eps, decay, g):
    m, v = mix(m, g, beta1), mix(v, g**2, beta2)
    return w - lr * (m / (np.sqrt(v) + eps) + decay * w), m, v


def adamax(w, m, v, power, lr, beta1, beta2, eps, g):
    m, v = mix(m, g, beta1), np.maximum(beta2 * v, np.abs(g))
    return w - lr / (1 - power) * m / (v + eps), m, v


def adadelta(w, squares, steps, lr, rho, eps, g):
    squares = mix(squares, g**2, rho)
    step = g * np.sqrt((steps + eps) / (squares + eps))
    return w - lr * step, squares, mix(steps, step**2, rho)


def adagrad(w, squares, lr, g, epsilon=0):
    return w - lr * g / (np.sqrt(squares + g**2) + epsilon), squares + g**2


def dual_averaging(w, total, squares, g, lr, l1, l2, step):
    total, squares = total + g, squares + g**2
    return -lr * shrink(total, l1 * step) / (l2 * step * lr + np.sqrt(squares)), total, squares


def proximal(w, lr, l1, l2, g):
    return [shrink(w - lr * g, lr * l1) / (1 + lr * l2)]


def ftrl(w, squares, linear, g, lr, l1, l2, power):
    grown = squares + g**2
    linear = linear + g - (grown**-power - squares**-power) / lr * w
    return -shrink(linear, l1) / (grown**-power / lr + 2 * l2), grown, linear


def centered(w, mean, squares, moment, g, lr, decay, momentum, eps):
    mean, squares = mix(mean, g, decay), mix(squares, g**2, decay)
    moment = momentum * moment + lr * g / np.sqrt(squares - mean**2 + eps)
    return w - moment, mean, squares, moment


def rms_prop(w, squares, moment, lr, g, decay, momentum, eps):
    squares = mix(squares, g**2, decay)
    moment = momentum * moment + lr * g / np.sqrt(squares + eps)
    return w - moment, squares, moment


def signed(factor):
    def formula(w, m, lr, base, decay, beta, g):
        m = mix(m, g, beta)
        return w - lr * factor(base, decay * np.sign(g * m)) * g, m

    return formula


def sgd(w, g, lr, velocity, momentum, first, dampening, weight_decay):
    g = g + weight_decay * w
    velocity[...] = np.where(first > 0, g, momentum * velocity + (1 - dampening) * g)
    w[...], first[...] = w - lr * velocity, 0
    return w


def lamb_direction(g, v, m, w, beta1, sub1, beta2, sub2, eps, steps, flag, decay):
    v[...], m[...] = beta2 * v + sub2 * g**2, beta1 * m + sub1 * g
    return m / (1 - beta1**steps) / (np.sqrt(v / (1 - beta2**steps)) + eps) + flag * decay * w, v, m


def lamb_step(size, reach, lr, direction, w):
    w -= lr * (size / reach if size > 0 and reach > 0 else 1) * direction
    return w


MOMENTS, ADAM = (VAR, VAR, SQUARES), (0.75, 0.5, RATE, 0.875, 0.75, 0.01, VAR)
MISFITS = [
    Error(ValueError, r"`delta` has shape \(3,\). Pass one of shape \(2,\)", Sample(T(2), 0.1, T(3))),
    Error(ValueError, r"`alpha` has shape \(2,\). Pass a number", Sample(T(2), T(2), T(2))),
    Error(TypeError, "`alpha` got a str", Sample(T(2), "fast", T(2))),
    Error(TypeError, "Bool is not supported", Sample(T(2), 1, T(2)), "bool"),
]
BARE = {"returns_all": False}

ROWS = [
    rule("Adam", adam, MOMENTS, *ADAM, use_nesterov=True),
    rule("AdamWeightDecay", adam_weight_decay, MOMENTS, RATE, 0.875, 0.75, 0.01, 0.2, VAR),
    rule("ApplyAdaMax", adamax, MOMENTS, 0.75, RATE, 0.875, 0.75, 0.01, VAR),
    rule("ApplyAdamWithAmsgradV2", amsgrad, (*MOMENTS, SQUARES), *ADAM),
    rule(
        "ApplyAdamWithAmsgrad",
        lambda *args, beta2: amsgrad(*args[:-1], 0.9, beta2, 1e-8, args[-1]),
        (*MOMENTS, SQUARES),
        *(0.75, 0.5, RATE, VAR),
        beta2=0.75,
    ),
    rule("ApplyAdadelta", adadelta, (VAR, SQUARES, SQUARES), RATE, 0.875, 0.01, VAR),
    rule("ApplyAdagrad", adagrad, (VAR, SQUARES), RATE, VAR),
    rule("ApplyAdagradV2", adagrad, (VAR, SQUARES), RATE, VAR, epsilon=0.1),
    rule("ApplyAdagradDA", dual_averaging, MOMENTS, VAR, RATE, 0.25, 0.2, T(low=2, high=4, dtype="int32"), **BARE),
    rule("ApplyAddSign", signed(np.add), (VAR, VAR), RATE, 1.0, 0.9, 0.75, VAR),
    rule("ApplyPowerSign", signed(lambda base, s: np.exp(base * s)), (VAR, VAR), RATE, 2.0, 0.9, 0.75, VAR),
    rule(
        "ApplyCenteredRMSProp",
        centered,
        (VAR, T(5, 37, low=0, high=0.5), SQUARES, VAR),
        VAR,
        RATE,
        0.875,
        0.5,
        0.01,
        **BARE,
    ),
    rule("ApplyRMSProp", rms_prop, (VAR, SQUARES, VAR), RATE, VAR, 0.875, 0.5, 0.01, **BARE),
    rule("ApplyFtrl", ftrl, (VAR, SQUARES, VAR), VAR, RATE, 0.5, 0.2, -0.5, **BARE),
    rule("ApplyGradientDescent", lambda w, lr, g: [w - lr * g], (VAR,), RATE, VAR, errors=MISFITS, **BARE),
    rule("ApplyMomentum", lambda w, v, lr, g, k: (w - lr * (k * v + g), k * v + g), (VAR, VAR), RATE, VAR, 0.9, **BARE),
    rule("ApplyKerasMomentum", lambda w, v, lr, g, k: (w + k * v - lr * g, k * v - lr * g), (VAR, VAR), RATE, VAR, 0.9),
    rule("ApplyProximalGradientDescent", proximal, (VAR,), RATE, 3.0, 0.2, VAR, **BARE),
    rule(
        "ApplyProximalAdagrad",
        lambda w, squares, lr, l1, l2, g: (*proximal(w, lr / np.sqrt(squares + g**2), l1, l2, g), squares + g**2),
        (VAR, SQUARES),
        *(RATE, 3.0, 0.2, VAR),
    ),
    Row(
        "SGD",
        sgd,
        [Sample(VAR, VAR, RATE, VAR, 0.9, VAR, dampening=0.25, weight_decay=0.5)],
        updates=(0, 3, 5),
        gradient=False,
        tolerance=4,
    ),
    Row(
        "LambApplyOptimizerAssign",
        lamb_direction,
        [Sample(VAR, SQUARES, VAR, VAR, 0.875, 0.125, 0.75, 0.25, 0.01, T(1, low=2, high=9), 1.0, RATE)],
        updates=(1, 2),
        gradient=False,
        tolerance=4,
    ),
    Row(
        "LambApplyWeightAssign",
        lamb_step,
        [Sample(RATE, RATE, RATE, VAR, VAR), Sample(0.0, RATE, RATE, VAR, VAR)],
        updates=(4,),
        gradient=False,
    ),
    Row(
        "ops.clip_by_global_norm",
        lambda xs, limit: [x * limit / max(limit, np.sqrt(sum((x**2).sum() for x in xs))) for x in xs],
        [Sample((VAR, T(4)), 2.0), Sample([T(4)], 100.0)],
        errors=[Error(ValueError, "clip_norm=0", Sample(T(2), 0))],
    ),
    Row(
        "ops.clip_by_norm",
        lambda xs, limit, order: [x * limit / (np.linalg.norm(np.concatenate(xs), order) + 1e-6) for x in xs],
        [Sample((T(37), T(4)), 0.5, order) for order in (2, 3, np.inf)],
    ),
    Row("StopGradient ops.stop_gradient", lambda x: x, [Sample(VAR)], gradient=False),
    Row("Depend ops.depend", lambda x, _: x, [Sample(VAR, T(2))]),
]
