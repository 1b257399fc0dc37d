"""Tensors made from shapes and numbers."""

import numpy as np

import tvmops
from tests.op_table.row import ALL, Error, Row, Sample, T


def tensor_on(names, reference, out, *samples, errors=()):
    """The row of an op that takes no tensor. Its dtypes are those that it can be asked for."""
    errors = [Error(ValueError, *error) for error in errors]
    return Row(names, reference, samples, (out,), out, errors, gradient=False)


def of_any_dtype(names, reference, *arguments, errors=()):
    """The row of an op whose last argument is a dtype, which a tensor stands in for."""
    return Row(
        names,
        lambda _, *args: reference(*args),
        [Sample(T(), *args) for args in arguments],
        ALL,
        errors=[Error(ValueError, text, Sample(T(), *args)) for text, args in errors],
        gradient=False,
        call=lambda target, x, *args: (target() if isinstance(target, type) else target)(*args, x.dtype),
    )


def arange(start, limit=None, delta=1):
    return np.arange(start, limit, delta)


ROWS = [
    of_any_dtype("Ones ops.ones", np.ones, [(5, 37)], [3], [()], errors=[("nothing below 0", [(2, -1)])]),
    of_any_dtype("Zeros ops.zeros", np.zeros, [(5, 37)], [(0, 3)]),
    of_any_dtype("Eye ops.eye", np.eye, [5, 37], [3, None], errors=[("nothing below 0", [-1, 2])]),
    of_any_dtype("ScalarToTensor ops.scalar_to_tensor ops.scalar_to_array", np.array, [3]),
    Row("OnesLike ops.ones_like", np.ones_like, [Sample(T(5, 37))], ALL, gradient=False),
    Row("ZerosLike ops.zeros_like", np.zeros_like, [Sample(T(5, 37))], ALL, gradient=False),
    Row("Tensor.new_ones", lambda _, size: np.ones(size), [Sample(T(2), (5, 37))], ALL, gradient=False),
    Row("Tensor.new_zeros", lambda _, size: np.zeros(size), [Sample(T(2), (5, 37))], ALL, gradient=False),
    Row("Tensor.new_full", lambda _, size, value: np.full(size, value), [Sample(T(2), (5, 37), T())], ALL),
    Row(
        "Fills ops.fills ops.full_like Tensor.fills Tensor.fill",
        np.full_like,
        [Sample(T(5, 37), 2), Sample(T(5, 37), T())],
        ALL,
    ),
    Row(
        "FillV2 ops.full",
        np.full,
        [Sample(np.array([5, 37]), T())],
        ALL,
        errors=[Error(ValueError, "one element", Sample((2,), T(2)))],
    ),
    Row(
        "Fill ops.fill",
        np.full,
        [Sample((5, 37), T())],
        ALL,
        call=lambda target, shape, x: (target() if isinstance(target, type) else target)(x.dtype, shape, x),
    ),
    tensor_on(
        "Range ops.range ops.arange",
        np.arange,
        "int64",
        Sample(40, -7, -3),
        Sample(np.array(2), np.array(9), np.array(2)),
        Sample(2**60, 2**60 + 3, 1),
        Sample(3, 3, 1),
        errors=[("step of 0", Sample(0, 5, 0)), ("step of -1", Sample(0, 5, -1)), ("finite", Sample(0, np.inf, 1))],
    ),
    tensor_on("ops.arange", np.arange, "float32", Sample(0.5, 9, 0.3), Sample(4.0)),
    tensor_on("nn.Range", arange, "int32", Sample(start=1, limit=8, delta=2), Sample(start=5)),
    Row(
        "LinSpace ops.linspace",
        np.linspace,
        [Sample(T(), T(), 37), Sample(T(), 2.0, 1)],
        errors=[Error(ValueError, "nothing below 1", Sample(T(), T(), 0))],
    ),
    tensor_on(
        "ops.logspace",
        lambda *args, base, dtype: np.logspace(*args, base=base),
        "float64",
        Sample(-2, 3.0, 37, base=2, dtype=tvmops.float64),
    ),
    tensor_on("TupleToArray ops.tuple_to_array", np.array, "int32", Sample((1, 2, 3))),
]
