import numpy as np
from scipy import special

from tests.op_table.basic import gelu_tanh
from tests.op_table.pointwise import NOT_INTEGERS, ONE
from tests.op_table.row import FLOATS, NUMBERS, UNARY, Error, Row, Sample, T

WIDE = [Sample(T(5, 37, low=-8, high=8))]
WITH_TAILS = [*ONE, Sample(T(5, 37, low=-99, high=99))]
ALONG_AXES = [Sample(T(5, 37)), Sample(T(3, 20, 9), axis=1)]
PAIR = [Sample(T(5, 37), T(5, 37))]
WIDE_SECOND = [Sample(T(5, 37), T(5, 37, low=-8, high=8))]
SMALL_FIRST = [Sample(T(5, 37, low=-0.9, high=0.9), T(5, 37))]
POSITIVE_FIRST = [Sample(T(5, 37, low=0.2), T(5, 37))]
SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def softplus(x, beta=1, threshold=20):
    return np.where(x * beta > threshold, x, np.logaddexp(x * beta, 0) / beta)


def silu(x):
    return x * special.expit(x)


def hardsigmoid(x):
    return np.clip(x + 3, 0, 6) / 6


def gated(combine):
    return lambda x, axis=-1: combine(*np.split(x, 2, axis))


def prelu(x, weight):
    return np.where(x > 0, x, x * weight.reshape(-1, *[1] * (x.ndim - 2)))


def prelu_grad(dy, x, weight):
    return np.where(x > 0, dy, dy * weight[:, None]), (dy * np.minimum(x, 0)).sum((0, 2))


def slope(function, x):
    """By the complex step, which does not cancel."""
    return function(x + 1e-30j).imag * 1e30


def complex_silu(x, scale=1.0):
    return x / (1 + np.exp(-scale * x))


def extreme_grad_grad(compare):
    return lambda x, y, dx, dy: (np.zeros_like(x), np.zeros_like(y), np.where(compare(x, y), dx, dy))


ACTIVATIONS = [
    Row("Elu ops.elu nn.ELU", elu, [*WITH_TAILS, Sample(T(5, 37), alpha=2.0)], errors=[NOT_INTEGERS]),
    Row(
        "CeLU ops.celu nn.CELU",
        lambda x, alpha: alpha * elu(x / alpha),
        [Sample(T(5, 37), alpha=2.0)],
        errors=[NOT_INTEGERS, Error(ValueError, "`alpha` is 0", Sample(T(2), alpha=0.0))],
    ),
    Row("SeLU ops.selu nn.SeLU", lambda x: SELU_SCALE * elu(x, SELU_ALPHA), ONE, (*FLOATS, "int32")),
    Row("ops.silu nn.SiLU", silu, WITH_TAILS, errors=[NOT_INTEGERS]),
    Row("FastGeLU FastGelu ops.fast_gelu nn.FastGelu", lambda x: x * special.expit(1.702 * x), WITH_TAILS),
    Row("Softplus", lambda x: np.logaddexp(x, 0), WITH_TAILS, errors=[NOT_INTEGERS]),
    Row("ops.softplus", softplus, [*ONE, Sample(T(5, 37), beta=2, threshold=1)]),
    Row("ops.logsigmoid nn.LogSigmoid", special.log_expit, WITH_TAILS),
    Row("Mish ops.mish nn.Mish", lambda x: x * np.tanh(np.logaddexp(x, 0)), WITH_TAILS),
    Row("Softsign ops.softsign nn.Softsign", lambda x: x / (1 + abs(x)), UNARY, errors=[NOT_INTEGERS]),
    Row("ops.tanhshrink nn.Tanhshrink", lambda x: x - np.tanh(x), ONE),
    Row(
        "LogSoftmax ops.log_softmax Tensor.log_softmax nn.LogSoftmax",
        lambda x, axis=-1: special.log_softmax(x, axis),
        [*ALONG_AXES, WITH_TAILS[1]],
        errors=[NOT_INTEGERS, Error(ValueError, "axis 2 is out of range", Sample(T(2, 3), axis=2))],
    ),
    Row("ops.softmin nn.Softmin", lambda x, axis=-1: special.softmax(-x, axis), ALONG_AXES),
    Row(
        "nn.Softmax2d",
        lambda x: special.softmax(x, -3),
        [Sample(T(2, 3, 4, 9))],
        errors=[Error(ValueError, "3 or 4 axes", Sample(T(2, 3)))],
    ),
    Row(
        "GLU ops.glu nn.GLU",
        gated(lambda values, gates: values * special.expit(gates)),
        [Sample(T(5, 38)), Sample(T(4, 37), axis=0)],
        errors=[Error(ValueError, "cannot be halved", Sample(T(2, 3)))],
    ),
    Row("ops.swiglu", gated(lambda gates, values: silu(gates) * values), [Sample(T(5, 38))]),
    Row("ReLU6 ops.relu6 nn.ReLU6", lambda x: np.clip(x, 0, 6), WIDE, errors=[NOT_INTEGERS]),
    Row(
        "ops.leaky_relu nn.LeakyReLU",
        lambda x, alpha=0.2: np.where(x > 0, x, alpha * x),
        [*ONE, Sample(T(5, 37), alpha=2.0)],
    ),
    Row(
        "PReLU ops.prelu",
        prelu,
        [Sample(T(2, 3, 9), T(3)), Sample(T(5, 37), T(37)), Sample(T(37), T(1))],
        errors=[Error(ValueError, r"Pass shape \(3,\) or \(1,\)", Sample(T(2, 3), T(2)))],
    ),
    Row("nn.PReLU", lambda x, channel, w: prelu(x, np.array(w)), [Sample(T(3, 2, 9), channel=2, w=[0.25, 0.5])]),
    Row(
        "ops.hardtanh nn.Hardtanh",
        lambda x, min_val=-1, max_val=1: np.clip(x, min_val, max_val),
        [*ONE, Sample(T(5, 37), min_val=0, max_val=2)],
        (*FLOATS, "int32"),
    ),
    Row("HSigmoid ops.hardsigmoid nn.HSigmoid", hardsigmoid, WIDE, (*FLOATS, "int32")),
    Row("HSwish ops.hardswish nn.HSwish", lambda x: x * hardsigmoid(x), WIDE, (*FLOATS, "int32")),
    Row(
        "HShrink ops.hardshrink Tensor.hardshrink nn.HShrink",
        lambda x, lambd=0.5: x * (abs(x) > lambd),
        [*ONE, Sample(T(5, 37), lambd=2.0)],
        errors=[NOT_INTEGERS],
    ),
    Row(
        "SoftShrink ops.softshrink ops.soft_shrink Tensor.soft_shrink nn.SoftShrink",
        lambda x, lambd=0.5: x - np.clip(x, -lambd, lambd),
        [*ONE, Sample(T(5, 37), lambd=2.0)],
        errors=[Error(ValueError, "`lambd` is -1", Sample(T(2), lambd=-1.0))],
    ),
    Row("ops.threshold", lambda x, thr, value: np.where(x > thr, x, value), [Sample(T(5, 37), 0.5, 9)]),
    Row(
        "nn.Threshold",
        lambda x, threshold, value: np.where(x > threshold, x, value),
        [Sample(T(5, 37), threshold=0.5, value=9)],
    ),
]

GRADS = [
    Row("AbsGrad", lambda x, dy: dy * np.sign(x), PAIR, NUMBERS),
    Row("SqrtGrad", lambda y, dy: dy * slope(np.sqrt, y**2), POSITIVE_FIRST),
    Row("RsqrtGrad", lambda y, dy: dy * slope(lambda x: 1 / np.sqrt(x), y**-2), POSITIVE_FIRST),
    Row("ReciprocalGrad InvGrad", lambda y, dy: dy * slope(np.reciprocal, 1 / y), POSITIVE_FIRST),
    Row("AsinGrad", lambda x, dy: dy * slope(np.arcsin, x), SMALL_FIRST),
    Row("ACosGrad", lambda x, dy: dy * slope(np.arccos, x), SMALL_FIRST),
    Row("AtanGrad", lambda x, dy: dy * slope(np.arctan, x), PAIR),
    Row("AsinhGrad", lambda y, dy: dy * slope(np.arcsinh, np.sinh(y)), PAIR),
    Row("AcoshGrad", lambda y, dy: dy * slope(np.arccosh, np.cosh(y)), POSITIVE_FIRST),
    Row("TanhGrad", lambda y, dy: dy * slope(np.tanh, np.arctanh(y)), SMALL_FIRST),
    Row("SigmoidGrad", lambda y, dy: dy * y * (1 - y), SMALL_FIRST),
    Row("SoftplusGrad", lambda dy, x: dy * special.expit(x), PAIR),
    Row("EluGrad", lambda dy, y: dy * np.minimum(y + 1, 1), PAIR),
    Row("SeluGrad", lambda dy, y: dy * np.where(y > 0, SELU_SCALE, y + SELU_SCALE * SELU_ALPHA), PAIR),
    Row("ReluGrad", lambda dy, x: dy * (x > 0), PAIR, NUMBERS),
    Row("ReLU6Grad", lambda dy, x: dy * ((x > 0) & (x <= 6)), WIDE_SECOND),
    Row("HSigmoidGrad", lambda dy, x: dy * (abs(x) < 3) / 6, WIDE_SECOND),
    Row("HSwishGrad", lambda dy, x: dy * (hardsigmoid(x) + x / 6 * (abs(x) <= 3)), WIDE_SECOND),
    Row(
        "HShrinkGrad SoftShrinkGrad",
        lambda dy, x, lambd: dy * (abs(x) > lambd),
        [Sample(T(5, 37), T(5, 37), lambd=1.0)],
    ),
    Row(
        "GeLUGrad GeluGrad",
        lambda dy, x, y: dy * slope(gelu_tanh, x),
        [Sample(T(5, 37), T(5, 37), T(5, 37))],
        tolerance=2,
    ),
    Row("FastGeLUGrad", lambda dy, x: dy * slope(lambda x: complex_silu(x, 1.702), x), PAIR),
    Row("SiLUGrad", lambda dy, x: dy * slope(complex_silu, x), PAIR),
    Row(
        "LogSoftmaxGrad",
        lambda y, dy: dy - np.exp(y) * dy.sum(-1, keepdims=True),
        [Sample(T(5, 37, high=-2), T(5, 37))],
    ),
    Row(
        "LogitGrad",
        lambda dy, x, eps: np.where((x < eps) | (x > 1 - eps), 0, dy / (x * (1 - x))),
        [Sample(T(5, 37), T(5, 37, low=-0.2, high=1.2), eps=0.125)],
    ),
    Row("PReLUGrad", prelu_grad, [Sample(T(2, 3, 9), T(2, 3, 9), T(3))], tolerance=4),
    Row("MaximumGradGrad", extreme_grad_grad(np.greater_equal), [Sample(T(5, 37), T(37), T(5, 37), T(37))], NUMBERS),
    Row("MinimumGradGrad", extreme_grad_grad(np.less_equal), [Sample(T(5, 37), T(37), T(5, 37), T(37))], NUMBERS),
]

ROWS = [*ACTIVATIONS, *GRADS]
