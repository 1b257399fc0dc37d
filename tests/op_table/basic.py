import numpy as np
from scipy import special

import tvmops
from tests.op_table.row import (
    ALL,
    BINARY,
    FLOATS,
    INTEGERS,
    NO_BROADCAST,
    NUMBERS,
    POSITIVE,
    UNARY,
    Error,
    Row,
    Sample,
    T,
    to_float,
)

DIVISIONS = [Sample(T(5, 37, low=-90, high=90), T(37, low=1, high=9))]
TIES = Sample(T(6, 37, dtype="int32"), T(37, dtype="int32"))
REDUCTIONS = [
    Sample(T(5, 37), 1),
    Sample(T(5, 37)),
    Sample(T(5, 37), 0, keep_dims=True),
    Sample(T(3, 4, 9), (0, -1)),
    Sample(T()),
]
CONVERSIONS = {
    "bool": "bool",
    "byte": "uint8",
    "short": "int16",
    "int": "int32",
    "long": "int64",
    "half": "float16",
    "bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
}
BAD_AXIS = Error(ValueError, "axis 2 is out of range for 2 axes", Sample(T(2, 3), 2))


def reducing(function):
    return lambda x, axis=None, keep_dims=False: function(x, axis, keepdims=keep_dims)


def truncating_divide(x, y):
    return x / y if x.dtype.kind == "f" else np.trunc(x / y)


def extreme_grad(compare):
    def reference(x, y, dy):
        first = compare(x, y)
        return dy * first, (dy * ~first).sum(0)

    return reference


def gelu_tanh(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def layer_norm(x, gamma, beta, begin_norm_axis=1, begin_params_axis=1, epsilon=1e-7):
    axes = tuple(range(begin_norm_axis % x.ndim, x.ndim))
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon) * gamma + beta, mean, variance


def assigning(function):
    def reference(variable, value):
        variable[...] = function(variable, value)
        return variable

    return reference


def statistics_dtype(dtype):
    return "float64" if dtype == "float64" else "float32"


ROWS = [
    Row("Add TensorAdd ops.add ops.tensor_add Tensor.add Tensor.__add__", np.add, BINARY, ALL, errors=[NO_BROADCAST]),
    Row(
        "Sub ops.sub ops.subtract ops.tensor_sub Tensor.sub Tensor.subtract Tensor.__sub__",
        np.subtract,
        BINARY,
        NUMBERS,
    ),
    Row("Mul ops.mul ops.multiply ops.tensor_mul Tensor.mul Tensor.multiply Tensor.__mul__", np.multiply, BINARY, ALL),
    Row(
        "Div ops.div ops.divide ops.true_divide Tensor.div Tensor.divide Tensor.true_divide Tensor.__truediv__",
        np.divide,
        DIVISIONS,
        NUMBERS,
        to_float,
    ),
    Row("RealDiv", truncating_divide, DIVISIONS, NUMBERS),
    Row("Neg ops.neg ops.negative Tensor.neg Tensor.negative Tensor.__neg__", np.negative, UNARY, NUMBERS),
    Row("Square ops.square Tensor.square", np.square, UNARY, NUMBERS),
    Row("Sqrt ops.sqrt Tensor.sqrt", np.sqrt, POSITIVE, (*FLOATS, "int32"), to_float),
    Row("Exp ops.exp Tensor.exp", np.exp, UNARY, (*FLOATS, "int32"), to_float),
    Row("Log ops.log Tensor.log", np.log, POSITIVE, (*FLOATS, "int32"), to_float),
    Row("Erf ops.erf Tensor.erf", special.erf, UNARY, (*FLOATS, "int32"), to_float),
    Row("Maximum ops.maximum Tensor.maximum", np.maximum, BINARY, ALL, errors=[NO_BROADCAST]),
    Row("Minimum ops.minimum Tensor.minimum", np.minimum, BINARY, ALL),
    Row("MaximumGrad", extreme_grad(np.greater_equal), [Sample(T(6, 37), T(37), T(6, 37))], NUMBERS),
    Row("MinimumGrad", extreme_grad(np.less_equal), [Sample(T(6, 37), T(37), T(6, 37))], NUMBERS),
    *(
        Row(
            f"{name} ops.{long} ops.{short} Tensor.{long} Tensor.{short} Tensor.__{short}__",
            getattr(np, long),
            [BINARY[0], TIES],
            ALL,
            gradient=False,
        )
        for name, long, short in [
            ("Equal", "equal", "eq"),
            ("NotEqual", "not_equal", "ne"),
            ("Less", "less", "lt"),
            ("LessEqual", "less_equal", "le"),
            ("Greater", "greater", "gt"),
            ("GreaterEqual", "greater_equal", "ge"),
        ]
    ),
    Row(
        "Select ops.select",
        np.where,
        [Sample(T(5, 37, dtype="bool"), T(5, 37), T(37))],
        ALL,
        errors=[Error(TypeError, "the condition is Float32", Sample(T(2), T(2), T(2)))],
    ),
    Row(
        "Cast ops.cast Tensor.astype Tensor.to",
        lambda x, dtype: x.astype(np.float64),
        [Sample(T(5, 37), tvmops.float64)],
        ALL,
        "float64",
        [Error(TypeError, "'text' is not a supported dtype", Sample(T(2), "text"))],
    ),
    *(
        Row(f"Tensor.{name}", lambda x: x, [Sample(T(5, 37, low=0))], ALL, dtype, gradient=dtype in FLOATS)
        for name, dtype in CONVERSIONS.items()
    ),
    Row("Tensor.select", lambda x, where, y: np.where(where, x, y), [Sample(T(37), T(37, dtype="bool"), T(37))], ALL),
    Row("ReLU ops.relu Tensor.relu nn.ReLU", lambda x: np.maximum(x, 0), UNARY, NUMBERS),
    Row("Tanh ops.tanh Tensor.tanh nn.Tanh", np.tanh, UNARY),
    Row("Sigmoid ops.sigmoid Tensor.sigmoid nn.Sigmoid", special.expit, [*UNARY, Sample(T(5, 37, low=-99, high=99))]),
    Row("GeLU Gelu nn.GELU", gelu_tanh, UNARY),
    Row("ops.gelu", lambda x: x * special.ndtr(x), UNARY),
    Row(
        "Softmax ops.softmax Tensor.softmax nn.Softmax",
        lambda x, axis=-1: special.softmax(x, axis),
        [Sample(T(5, 37)), Sample(T(5, 37), axis=0), Sample(T(3, 20, 9), axis=1), Sample(T(700, 3))],
        errors=[
            Error(ValueError, "axis 2 is out of range", Sample(T(2, 3), axis=2)),
            Error(TypeError, "Int32 is not supported", Sample(T(2, 3)), "int32"),
        ],
    ),
    Row("ReduceSum ops.reduce_sum", reducing(np.sum), [*REDUCTIONS, Sample(T(0, 5), 0)], NUMBERS, errors=[BAD_AXIS]),
    Row("ReduceMean ops.reduce_mean ops.mean Tensor.mean", reducing(np.mean), REDUCTIONS, NUMBERS, errors=[BAD_AXIS]),
    Row(
        "ReduceMax ops.reduce_max",
        reducing(np.max),
        REDUCTIONS,
        ALL,
        errors=[BAD_AXIS, Error(ValueError, "is empty along axes", Sample(T(0, 5), 0))],
    ),
    Row("ReduceMin ops.reduce_min", reducing(np.min), REDUCTIONS, ALL),
    Row(
        "ops.sum Tensor.sum", np.sum, REDUCTIONS[:2], (*FLOATS, *INTEGERS[:5]), lambda t: t if t in FLOATS else "int64"
    ),
    Row(
        "LayerNorm",
        layer_norm,
        [
            Sample(T(5, 37), T(37), T(37)),
            Sample(T(3, 4, 9), T(9), T(9), begin_norm_axis=1, begin_params_axis=-1, epsilon=1e-3),
            Sample(T(5, 37, low=999, high=1001), T(37), T(37)),
        ],
        out=(None, statistics_dtype, statistics_dtype),
        errors=[Error(ValueError, r"`gamma` has shape \(4,\)", Sample(T(2, 3), T(4), T(3)))],
        tolerance=10,
    ),
    Row(
        "Reshape ops.reshape Tensor.reshape Tensor.view",
        np.reshape,
        [Sample(T(5, 36), (9, -1, 2)), Sample(T(1, 1), ())],
        ALL,
        errors=[Error(ValueError, "6 elements", Sample(T(2, 3), (4, -1)))],
    ),
    Row(
        "Transpose ops.transpose ops.permute Tensor.transpose Tensor.permute",
        np.transpose,
        [Sample(T(19, 37), (1, 0)), Sample(T(3, 20, 9), (2, 0, 1)), Sample(T(3, 4, 9), (1, 0, -1))],
        ALL,
        errors=[Error(ValueError, "does not permute", Sample(T(2, 3), (0, 0)))],
    ),
    *(
        Row(
            names,
            assigning(function),
            [Sample(T(5, 37), T(5, 37)), Sample(T(5, 37), T(37))],
            NUMBERS,
            errors=[Error(ValueError, "does not fit", Sample(T(3), T(2, 3)))],
            updates=[0],
            gradient=False,
        )
        for names, function in [
            ("Assign ops.assign", lambda _, value: value),
            ("AssignAdd ops.assign_add", np.add),
            ("AssignSub ops.assign_sub", np.subtract),
        ]
    ),
]
