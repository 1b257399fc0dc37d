"""Einsum, and the products that are built on it."""

import numpy as np

from tests.op_table.row import FLOATS, Error, Row, Sample, T

EQUATIONS = {
    "bij,bkj->bki": [(2, 5, 9), (2, 4, 9)],
    "...ij, ...j": [(3, 1, 5, 9), (2, 9)],
    "ii->i": [(9, 9)],
    "iij,jk,kl,m->li": [(3, 3, 9), (9, 2), (2, 5), (4,)],
    "ij,ij": [(5, 9), (1, 9)],
    "bA": [(5, 9)],
}


def product(names, reference, *samples, errors=()):
    errors = [Error(ValueError, *error) for error in errors]
    return Row(names, reference, samples, (*FLOATS, "int32", "int64"), errors=errors, tolerance=4)


def added(multiply):
    return lambda x, left, right, beta=1, alpha=1: beta * x + alpha * multiply(left, right)


def batch_dot(x1, x2, axes=(-1, -2)):
    first, second = (axis % x.ndim - 1 for axis, x in zip(np.broadcast_to(axes, 2), (x1, x2)))
    return np.stack([np.atleast_1d(np.tensordot(*pair, (first, second))) for pair in zip(x1, x2)])


def matmul(x1, x2, transpose_x1=False, transpose_x2=False):
    return (x1.swapaxes(-1, -2) if transpose_x1 else x1) @ (x2.swapaxes(-1, -2) if transpose_x2 else x2)


ROWS = [
    product(
        "Einsum",
        lambda operands, equation: np.einsum(equation, *operands),
        *(Sample([T(*shape) for shape in shapes], equation=equation) for equation, shapes in EQUATIONS.items()),
        errors=[
            (text, Sample([T(2, 3), T(4, 2)], equation=equation))
            for text, equation in [
                ("sizes 3 and 4 meet", "ij,jk"),
                ("has 1 terms", "ij"),
                ("does not fit an operand with 2 axes", "ijk,kl"),
                ("cannot read the term", "i.j,kl"),
                ("repeats a letter or has a new one", "ij,kl->z"),
                ("repeats a letter or has a new one", "ij,kl->ii"),
                ("names axes of two sizes", "ii,kl"),
            ]
        ],
    ),
    product("ops.einsum", np.einsum, Sample("ij,jk", T(5, 9), T(9, 4))),
    product(
        "ops.tensor_dot",
        np.tensordot,
        Sample(T(3, 4, 9), T(9, 5, 3), ((0, 2), (2, 0))),
        Sample(T(5, 9), T(9, 4), 1),
        Sample(T(5), T(9), 0),
        errors=[("axes of equal sizes", Sample(T(2, 1), T(3, 2), 1)), ("cannot pair 3", Sample(T(2), T(2), 3))],
    ),
    product(
        "ops.dot Tensor.dot",
        np.dot,
        Sample(T(5, 9), T(2, 9, 4)),
        errors=[("2 or more axes", Sample(T(3), T(3)))],
    ),
    product(
        "ops.batch_dot",
        batch_dot,
        Sample(T(2, 5, 9), T(2, 9, 4)),
        Sample(T(5, 9), T(5, 9), 1),
        errors=[("other than the batch axis", Sample(T(2, 2), T(2, 2), 0)), ("equal sizes", Sample(T(2, 3), T(1, 3)))],
    ),
    product("ops.inner Tensor.inner", np.inner, Sample(T(5, 9), T(4, 9)), Sample(T(), T(9))),
    product(
        "Ger ops.ger ops.outer Tensor.ger Tensor.outer",
        np.outer,
        Sample(T(5), T(37)),
        errors=[("with 1 axes", Sample(T(2, 2), T(2)))],
    ),
    product("ops.mv", np.matmul, Sample(T(5, 37), T(37))),
    product("ops.mm Tensor.mm", np.matmul, Sample(T(5, 9), T(9, 4))),
    product("ops.kron", np.kron, Sample(T(3), T(4, 9))),
    product(
        "Cross ops.cross Tensor.cross",
        lambda x, y, dim=1: np.cross(x, y, axis=dim),
        Sample(T(5, 3, 3), T(5, 3, 3)),
        Sample(T(3, 3), T(3, 3), dim=-1),
        errors=[("with size 3", Sample(T(2, 2), T(2, 2)))],
    ),
    product("ops.addmv Tensor.addmv", added(np.matmul), Sample(T(5), T(5, 37), T(37), beta=2, alpha=3)),
    product("ops.addr Tensor.addr", added(np.outer), Sample(T(5, 37), T(5), T(37), beta=2, alpha=3)),
    product(
        "ops.addmm Tensor.addmm",
        added(np.matmul),
        Sample(T(4), T(5, 9), T(9, 4), beta=2, alpha=3),
        errors=[("does not broadcast to", Sample(T(3, 2, 2), T(2, 2), T(2, 2)))],
    ),
    product("ops.baddbmm Tensor.baddbmm", added(np.matmul), Sample(T(2, 5, 4), T(2, 5, 9), T(2, 9, 4), alpha=3)),
    product("ops.addbmm Tensor.addbmm", added(lambda x, y: (x @ y).sum(0)), Sample(T(5, 4), T(2, 5, 9), T(2, 9, 4))),
    product("nn.MatMul", matmul, Sample(T(2, 9, 5), T(4, 9), transpose_x1=True, transpose_x2=True), Sample(T(9), T(9))),
]
