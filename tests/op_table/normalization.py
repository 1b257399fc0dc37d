import numpy as np

from tests.op_table.basic import statistics_dtype
from tests.op_table.row import NUMBERS, Error, Row, Sample, T
from tvmops import ops

IMAGES, FLAT, VOLUMES = T(3, 4, 2, 5), T(9, 4), T(2, 4, 2, 3, 2)
EACH, SPREAD = T(4), T(4, low=0.5, high=2)
WRONG_COUNT = r"has shape \(3,\). Pass one of shape \(4,\)"


def slope(function, args, position, step=1e-30):
    """The gradient of a real analytic scalar function, exact to rounding, by complex steps."""
    x = args[position]
    nudges = np.eye(x.size).reshape(-1, *x.shape) * step * 1j
    values = [function(*args[:position], x + nudge, *args[position + 1 :]) for nudge in nudges]
    return np.imag(values).reshape(x.shape) / step


def slopes(function, *args):
    return tuple(slope(function, args, position) for position in range(len(args)))


def standard(x, axes, epsilon):
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axes, keepdims=True) + epsilon)


def others(x, data_format="NCHW"):
    return tuple(axis for axis in range(x.ndim) if axis != (x.ndim - 1 if data_format == "NHWC" else 1))


def batch_norm(x, scale, bias, mean, variance, is_training=False, epsilon=1e-5, momentum=0.1, data_format="NCHW"):
    axes = others(x, data_format)
    used = (x.mean(axes), x.var(axes)) if is_training else (mean.copy(), variance.copy())
    if is_training:
        mean += (used[0] - mean) * momentum
        variance += (x.var(axes, ddof=1) - variance) * momentum
    scale, bias, centre, spread = (np.expand_dims(each, axes) for each in (scale, bias, *used))
    return (x - centre) / np.sqrt(spread + epsilon) * scale + bias, *used, *used


def instance_norm(x, gamma, beta, mean, variance, epsilon=1e-5, momentum=0.1):
    axes = tuple(range(2, x.ndim))
    mean += (x.mean(axes).mean(0) - mean) * momentum
    variance += (x.var(axes, ddof=1).mean(0) - variance) * momentum
    result = standard(x, axes, epsilon) * np.expand_dims(gamma, others(x)) + np.expand_dims(beta, others(x))
    return result, x.mean(axes).ravel(), 1 / np.sqrt(x.var(axes).ravel() + epsilon)


def group_norm(x, groups, weight=None, bias=None, eps=1e-5):
    values = standard(x.reshape(len(x), groups, -1), 2, eps).reshape(x.shape)
    return values if weight is None else values * np.expand_dims(weight, others(x)) + np.expand_dims(bias, others(x))


def l2_normalize(x, axis=0, epsilon=1e-4):
    squares = (x * x).sum(axis, keepdims=True)
    return x / np.sqrt(np.where(squares.real < epsilon, epsilon, squares))


def lrn(x, depth_radius=5, bias=1.0, alpha=1.0, beta=0.5):
    channel = np.arange(x.shape[1])
    return (
        x / (bias + alpha * np.einsum("cd,ndhw->nchw", abs(channel[:, None] - channel) <= depth_radius, x * x)) ** beta
    )


def rms_norm(x, gamma, epsilon=1e-6):
    scale = 1 / np.sqrt((x * x).mean(tuple(range(-gamma.ndim, 0)), keepdims=True) + epsilon)
    return x * scale * gamma, scale


def first_order(norm_axes, weight_axes, epsilon):
    """The gradients of a normalisation for x, gamma and beta. It is analytic, so complex steps can differentiate it."""

    def gradients(x, dy, gamma):
        centred = x - x.mean(norm_axes, keepdims=True)
        variance = (centred**2).mean(norm_axes, keepdims=True) + epsilon
        of_values = dy * np.expand_dims(gamma, weight_axes)
        of_centred = (
            of_values * variance**-0.5 - centred * (of_values * centred).mean(norm_axes, keepdims=True) * variance**-1.5
        )
        of_x = of_centred - of_centred.mean(norm_axes, keepdims=True)
        return of_x, (dy * centred * variance**-0.5).sum(weight_axes), dy.sum(weight_axes)

    return gradients


def second_order(gradients):
    def reference(x, dy, gamma, *cotangents):
        return slopes(lambda *args: sum((a * b).sum() for a, b in zip(gradients(*args), cotangents)), x, dy, gamma)

    return reference


def layer_statistics(x):
    """The variance and the mean, as the gradient primitives get them from the forward pass."""
    wide = x.astype(statistics_dtype(x.dtype.name))
    mean = wide.mean(1, True)
    return ((wide - mean) * (wide - mean)).mean(1, True), mean


def batch_statistics(x):

    return ops.BatchNorm(True)(x, None, None, None, None)[3:]


def instance_gradient(primitive, x, dy, gamma):

    saved = ops.InstanceNorm()(x, gamma, gamma, gamma * 1, gamma * 1)[1:]
    return primitive()(dy, x, gamma, *saved)


def inference_gradient(dy, x, scale, mean, variance, reserve):
    return slopes(lambda x, scale, bias: (batch_norm(x, scale, bias, mean, variance)[0] * dy).sum(), x, scale, scale)


def from_result(forward, order):
    """The `call` of a gradient primitive that takes the result too."""

    def call(primitive, x, dy, **attributes):

        inputs = {"x": x, "dy": dy, "y": getattr(ops, forward)(**attributes)(x)}
        return primitive(**attributes)(*(inputs[name] for name in order.split()))

    return call


def pulled_back(forward):
    return lambda x, dy, **attributes: slope(lambda x: (forward(x, **attributes) * dy).sum(), [x], 0)


LAYER_GRADIENTS, BATCH_GRADIENTS = first_order((1,), (0,), 1e-7), first_order((0, 2, 3), (0, 2, 3), 1e-5)
NEIGHBOURS = {"depth_radius": 1, "bias": 2.0, "alpha": 0.3, "beta": 0.75}

ROWS = [
    Row(
        "BiasAdd",
        lambda x, bias, data_format="NCHW": x + np.expand_dims(bias, others(x, data_format)),
        [Sample(IMAGES, EACH), Sample(FLAT, EACH), Sample(IMAGES, T(5), data_format="NHWC")],
        NUMBERS,
        errors=[Error(ValueError, WRONG_COUNT, Sample(FLAT, T(3))), Error(ValueError, "2 or more", Sample(EACH, EACH))],
    ),
    Row("ops.bias_add", lambda x, bias: x + bias[:, None, None], [Sample(IMAGES, EACH)], NUMBERS),
    Row(
        "BiasAddGrad",
        lambda dy, data_format="NCHW": dy.sum(others(dy, data_format)),
        [Sample(IMAGES), Sample(IMAGES, data_format="NHWC")],
    ),
    Row(
        "BatchNorm",
        batch_norm,
        [
            Sample(IMAGES, EACH, EACH, EACH, SPREAD),
            Sample(IMAGES, EACH, EACH, EACH, SPREAD, is_training=True),
            Sample(T(9, 4, low=99, high=109), EACH, EACH, EACH, SPREAD, is_training=True, momentum=0.3),
            Sample(T(3, 2, 5, 4), EACH, EACH, EACH, SPREAD, is_training=True, data_format="NHWC"),
        ],
        out=(None, *[statistics_dtype] * 4),
        errors=[
            Error(ValueError, WRONG_COUNT, Sample(FLAT, EACH, EACH, T(3), SPREAD)),
            Error(TypeError, "Int32 is not supported", Sample(FLAT, EACH, EACH, EACH, SPREAD), "int32"),
        ],
        updates=[3, 4],
        tolerance=4,
    ),
    Row(
        "ops.batch_norm",
        lambda x, mean, variance, weight, bias, training: batch_norm(x, weight, bias, mean, variance, training)[0],
        [Sample(IMAGES, EACH, SPREAD, EACH, EACH, True)],
        updates=[1, 2],
        tolerance=4,
    ),
    *(
        Row(
            f"nn.BatchNorm{rank}d",
            lambda x, num_features, use_batch_statistics: standard(x, others(x), 1e-5),
            [Sample(x, num_features=4, use_batch_statistics=True)],
            errors=[Error(ValueError, "Pass a tensor with", Sample(EACH, num_features=4))],
        )
        for rank, x in [(1, FLAT), (2, IMAGES), (3, VOLUMES)]
    ),
    Row(
        "InstanceNorm",
        instance_norm,
        [Sample(IMAGES, EACH, EACH, EACH, SPREAD, momentum=0.3)],
        out=(None, statistics_dtype, statistics_dtype),
        updates=[3, 4],
        tolerance=4,
    ),
    *(
        Row(f"nn.InstanceNorm{rank}d", lambda x, num_features: group_norm(x, 4), [Sample(x, num_features=4)])
        for rank, x in [(1, T(3, 4, 10)), (2, IMAGES), (3, VOLUMES)]
    ),
    Row(
        "ops.group_norm",
        group_norm,
        [Sample(IMAGES, 2, EACH, EACH), Sample(FLAT, 1)],
        errors=[Error(ValueError, "4 channels do not make 3 groups", Sample(IMAGES, 3))],
    ),
    Row("nn.GroupNorm", lambda x, **_: group_norm(x, 2), [Sample(IMAGES, num_groups=2, num_channels=4)]),
    Row(
        "ops.layer_norm",
        lambda x, shape, weight=1, bias=0: standard(x, tuple(range(-len(shape), 0)), 1e-5) * weight + bias,
        [Sample(IMAGES, (2, 5), T(2, 5), T(2, 5)), Sample(FLAT, (4,))],
        errors=[Error(ValueError, "the last sizes", Sample(FLAT, (9,)))],
    ),
    Row("nn.LayerNorm", lambda x, **_: standard(x, -1, 1e-7), [Sample(IMAGES, normalized_shape=(5,))]),
    Row("RmsNorm ops.rms_norm", rms_norm, [Sample(T(5, 37), T(37))], out=(None, statistics_dtype)),
    Row(
        "L2Normalize",
        l2_normalize,
        [Sample(T(5, 37), axis=1), Sample(T(5, 37, low=-0.007, high=0.007)), Sample(IMAGES, axis=(1, 2))],
    ),
    Row(
        "L2NormalizeGrad",
        pulled_back(l2_normalize),
        [Sample(FLAT, FLAT, axis=1), Sample(T(9, 4, low=-0.007, high=0.007), FLAT)],
        call=from_result("L2Normalize", "x y dy"),
        tolerance=4,
    ),
    Row("LRN ops.lrn nn.LRN", lrn, [Sample(IMAGES, **NEIGHBOURS), Sample(IMAGES)]),
    Row(
        "LRNGrad",
        pulled_back(lrn),
        [Sample(IMAGES, IMAGES, **NEIGHBOURS)],
        call=from_result("LRN", "dy x y"),
        tolerance=4,
    ),
    Row(
        "LayerNormGrad",
        lambda x, dy, gamma: slopes(lambda x, g, b: ((standard(x, 1, 1e-7) * g + b) * dy).sum(), x, gamma, gamma),
        [Sample(T(5, 19), T(5, 19), T(19))],
        call=lambda primitive, x, dy, gamma: primitive()(x, dy, *layer_statistics(x), gamma),
        tolerance=4,
    ),
    Row(
        "LayerNormGradGrad",
        second_order(LAYER_GRADIENTS),
        [Sample(T(5, 19), T(5, 19), T(19), T(5, 19), T(19), T(19))],
        call=lambda primitive, x, dy, *rest: primitive()(x, dy, *layer_statistics(x), *rest),
        tolerance=10,
    ),
    Row(
        "BatchNormGrad",
        BATCH_GRADIENTS,
        [Sample(IMAGES, IMAGES, EACH)],
        call=lambda primitive, x, dy, scale: primitive(True)(dy, x, scale, *batch_statistics(x), scale),
        tolerance=4,
    ),
    Row("BatchNormGrad", inference_gradient, [Sample(FLAT, FLAT, EACH, EACH, SPREAD, EACH)], tolerance=4),
    Row(
        "BatchNormGradGrad",
        second_order(BATCH_GRADIENTS),
        [Sample(IMAGES, IMAGES, EACH, IMAGES, EACH, EACH)],
        call=lambda primitive, x, dy, scale, *rest: primitive(True)(x, dy, scale, *batch_statistics(x), *rest),
        tolerance=10,
    ),
    Row(
        "InstanceNormGrad",
        first_order((2, 3), (0, 2, 3), 1e-5),
        [Sample(IMAGES, IMAGES, EACH)],
        call=instance_gradient,
        tolerance=4,
    ),
]
