"""Linear algebra and Fourier transforms."""

from functools import partial

import numpy as np
import scipy.fft
import scipy.linalg

from tests.op_table.complex_numbers import part
from tests.op_table.row import ALL, COMPLEX, FLOATS, Error, Row, Sample, T

LinAlgError = np.linalg.LinAlgError


class Regular(T):
    """Matrices that are far from singular, with positive definite triangles, and values that are well apart."""

    def draw(self, random, dtype):
        noise = T(*self.shape, low=-0.3, high=0.3).draw(random, dtype)
        return (noise + np.eye(*self.shape[-2:]) * np.arange(2, 2 + self.shape[-1])).astype(noise.dtype)


SQUARE = [Sample(Regular(2, 4, 4)), Sample(Regular(0, 4, 4))]
OBLONG = [Sample(Regular(2, 5, 4)), Sample(Regular(4, 5))]
SYSTEM = Regular(2, 4, 4), T(2, 4, 3)
PIVOTS = np.array([[3, 3, 4, 4], [2, 4, 3, 4]], np.int32)
NOT_SQUARE = Error(LinAlgError, r"shape \(2, 3\) differ. Pass square", Sample(T(2, 3)))
NO_MATRIX = Error(LinAlgError, r"got shape \(3,\). Pass a matrix", Sample(T(3)))
INTEGER = Error(TypeError, "Int32 is not supported", Sample(T(2, 2)), "int32")
ZEROS = np.zeros((2, 2), np.float32)


def whole(dtype):
    return "complex128" if dtype in ("float64", "complex128") else "complex64"


def row(names, reference, samples, dtypes=(*FLOATS, *COMPLEX), **fields):
    return Row(names, reference, samples, dtypes, tolerance=8, **fields)


def adjoint_of(x, wanted=True):
    return x.conj().swapaxes(-1, -2) if wanted else x


def each_matrix(function, signature):
    return np.vectorize(function, signature=signature)


def from_factor(factor, upper=False):
    lower = np.tril(adjoint_of(factor, upper))
    return lower @ adjoint_of(lower)


def triangular_solve(b, a, upper=True, transpose=False, unitriangular=False):
    options = {"lower": not upper, "trans": int(transpose), "unit_diagonal": unitriangular}
    return each_matrix(partial(scipy.linalg.solve_triangular, **options), "(n,n),(n,k)->(n,k)")(a, b), a


def lu_unpack(factors, pivots, unpack_data=True):
    *batch, rows, columns = factors.shape
    count, permutation = min(rows, columns), np.zeros((*batch, rows, rows), factors.dtype) + np.eye(rows)
    for at in np.ndindex(*batch):
        for one, other in enumerate(pivots[at] - 1):
            permutation[at][:, [one, other]] = permutation[at][:, [other, one]]
    lower = np.tril(factors[..., :count], -1) + np.eye(rows, count)
    return (permutation, lower, np.triu(factors[..., :count, :])) if unpack_data else (permutation, None, None)


def lu_solve(b, factors, pivots):
    permutation, lower, upper = lu_unpack(factors, pivots)
    return np.linalg.solve(permutation @ lower @ upper, b)


def reflections(reflectors, scales):
    identity = product = np.eye(reflectors.shape[-2])
    for at in range(scales.shape[-1]):
        vector = np.tril(reflectors, -1)[..., at : at + 1] + identity[:, at : at + 1]
        product = product @ (identity - scales[..., at, None, None] * vector * adjoint_of(vector))
    return product


def ormqr(reflectors, scales, other, left=True, transpose=False):
    q = adjoint_of(reflections(reflectors, scales), transpose)
    return q @ other if left else other @ q


def geqrf(x):
    reflectors, scales = np.linalg.qr(x, "raw")
    return reflectors.swapaxes(-1, -2), scales


def svd(x, full_matrices=False, compute_uv=True):
    u, s, vh = np.linalg.svd(x, full_matrices)
    return (s, u, adjoint_of(vh)) if compute_uv else (s, np.zeros(1), np.zeros(1))


def eigh(x, compute_eigenvectors=True, lower=True):
    return (np.linalg.eigh if compute_eigenvectors else np.linalg.eigvalsh)(x, "L" if lower else "U")


def without_phases(reference):
    """The reference and the `call` for a factorisation, with the magnitudes of its vectors."""

    def magnitudes(results):
        return (results[0], *map(abs, results[1:])) if isinstance(results, tuple) else results

    def call(target, x, **options):
        return magnitudes(target(**options)(x) if isinstance(target, type) else target(x, **options))

    return {"reference": lambda x, **options: magnitudes(reference(x, **options)), "call": call}


def eig(x, compute_v=True):
    values, vectors = np.linalg.eig(x)
    return values + 0j, vectors if compute_v else np.zeros(())


def pinv(x, atol=None, rtol=None, hermitian=False):
    function = partial(scipy.linalg.pinvh if hermitian else scipy.linalg.pinv, atol=atol, rtol=rtol)
    return each_matrix(function, "(m,n)->(n,m)")(x)


def fft_with_size(x, signal_ndim, inverse, real, norm="backward", onesided=True, signal_sizes=None):
    name = "i" * inverse + "r" * (real and onesided) + "fftn"
    found = getattr(scipy.fft, name)(x, signal_sizes, range(-signal_ndim, 0), norm)
    return found.real if inverse and real else found


def transforms(name, dtypes, out):
    def reference(function, x, dim=None, **options):
        axes = {} if dim is None else {"axis" if isinstance(dim, int) else "axes": dim}
        return getattr(scipy.fft, function)(x if x.dtype.kind in "fc" else x * 1.0, **axes, **options)

    signal = T(2, 4, 5)
    samples = {
        "": [Sample(signal), Sample(signal, n=7, dim=1, norm="ortho"), Sample(signal, n=3), Sample(T(0, 4))],
        "2": [Sample(signal, s=(3, 7), norm="forward")],
        "n": [Sample(signal, dim=(2, 0)), Sample(signal, s=(4, 6))],
    }
    errors = [
        Error(ValueError, "at least 1 point", Sample(T(2, 0))),
        Error(ValueError, "`norm` is 'both'", Sample(T(2, 2), norm="both")),
        Error(ValueError, "axis 2 is out of range", Sample(T(2, 2), dim=2)),
    ]
    for suffix, each in samples.items():
        function = name + suffix
        yield row(f"ops.{function}", partial(reference, function), each, dtypes, out=out, errors=errors * (not suffix))


REAL = (*FLOATS, "int32")
EIG = whole, lambda dtype: part(whole(dtype))
ROWS = [
    row(
        "MatrixInverse ops.inverse Tensor.inverse",
        lambda x, adjoint=False: np.linalg.inv(adjoint_of(x, adjoint)),
        [*SQUARE, Sample(Regular(2, 4, 4), adjoint=True), Sample(T(0, 0))],
        errors=[NOT_SQUARE, NO_MATRIX, INTEGER, Error(LinAlgError, "Singular matrix. Pass a matrix", Sample(ZEROS))],
    ),
    row(
        "MatrixDeterminant ops.det ops.matrix_determinant Tensor.det Tensor.matrix_determinant",
        np.linalg.det,
        [*SQUARE, Sample(T(0, 0))],
        errors=[NOT_SQUARE],
    ),
    row(
        "LogMatrixDeterminant ops.slogdet ops.log_matrix_determinant Tensor.slogdet Tensor.log_matrix_determinant",
        np.linalg.slogdet,
        SQUARE,
        out=(None, part),
    ),
    row("ops.logdet Tensor.logdet", lambda x: np.log(np.linalg.det(x)), SQUARE),
    row(
        "MatrixPower ops.matrix_power Tensor.matrix_power",
        lambda x, n: np.linalg.matrix_power(x, n).copy(),
        [Sample(Regular(2, 4, 4), n=n) for n in (-3, 0, 1, 6)],
        errors=[Error(TypeError, "Int32 is not supported", Sample(T(2, 2), n=-1), "int32")],
    ),
    row(
        "MatrixSolve ops.matrix_solve",
        lambda a, b, adjoint=False: np.linalg.inv(adjoint_of(a, adjoint)) @ b,
        [Sample(*SYSTEM), Sample(Regular(4, 4), T(2, 4, 3), adjoint=True), Sample(Regular(2, 4, 4), T(4, 0))],
        errors=[
            Error(ValueError, "a row for each equation", Sample(T(2, 2), T(3, 1))),
            Error(TypeError, "Cast them to one dtype", Sample(T(2, 2), T(2, 1, dtype="float64"))),
            Error(LinAlgError, "Singular matrix", Sample(ZEROS, T(2, 1))),
        ],
    ),
    row(
        "MatrixTriangularSolve",
        lambda a, b, lower=True, adjoint=False: triangular_solve(b, a.conj() if adjoint else a, not lower, adjoint)[0],
        [Sample(*SYSTEM), Sample(*SYSTEM, adjoint=True), Sample(*SYSTEM, lower=False)],
    ),
    row(
        "Tensor.triangular_solve",
        triangular_solve,
        [Sample(*SYSTEM[::-1], transpose=True, unitriangular=True), Sample(*SYSTEM[::-1])],
    ),
    row(
        "CholeskySolve ops.cholesky_solve Tensor.cholesky_solve",
        lambda b, factor, upper=False: np.linalg.solve(from_factor(factor, upper), b),
        [Sample(*SYSTEM[::-1]), Sample(*SYSTEM[::-1], upper=True)],
    ),
    row(
        "CholeskyInverse ops.cholesky_inverse Tensor.cholesky_inverse",
        lambda factor, upper=False: np.linalg.inv(from_factor(factor, upper)),
        [SQUARE[0], Sample(Regular(2, 4, 4), upper=True)],
    ),
    row(
        "LuSolve ops.lu_solve Tensor.lu_solve",
        lu_solve,
        [Sample(*SYSTEM[::-1], PIVOTS)],
        errors=[Error(IndexError, "out of range", Sample(*SYSTEM[::-1], PIVOTS + shift)) for shift in (1, -2)],
    ),
    row("LuUnpack", lu_unpack, [Sample(T(2, 4, 4), PIVOTS), Sample(T(4, 3), PIVOTS[0, :3])]),
    row("ops.lu_unpack", lu_unpack, [Sample(T(2, 4, 4), PIVOTS), Sample(T(2, 4, 4), PIVOTS, unpack_data=False)]),
    row(
        "Lstsq ops.lstsq Tensor.lstsq",
        lambda a, b: np.linalg.pinv(a) @ (b if b.ndim > 1 else b[:, None]),
        [Sample(Regular(5, 4), T(5, 3)), Sample(Regular(4, 5), T(4))],
    ),
    row("ops.pinv", pinv, [*OBLONG, Sample(Regular(2, 4, 4), hermitian=True, atol=0.01)]),
    row(
        "ops.cond", lambda x, p=None: np.linalg.cond(x, p).real, [SQUARE[0], Sample(Regular(2, 4, 4), "fro")], out=part
    ),
    row(
        "ops.matrix_norm",
        np.linalg.norm,
        [Sample(Regular(2, 5, 4), order, axes) for order, axes in [("nuc", (1, 2)), (2, (2, 0)), (-2, (1, 2))]],
        out=part,
        errors=[Error(ValueError, "Pass two axes", Sample(T(2, 2), 2, 0))],
    ),
    row(
        "Cholesky ops.cholesky Tensor.cholesky",
        lambda x, upper=False: adjoint_of(np.linalg.cholesky(adjoint_of(x, upper)), upper),
        [*SQUARE, Sample(Regular(2, 4, 4), upper=True)],
        errors=[Error(LinAlgError, "not positive definite", Sample(ZEROS))],
    ),
    row(
        "Qr ops.qr Tensor.qr",
        lambda x, full_matrices=False: np.linalg.qr(x, "complete" if full_matrices else "reduced"),
        [*OBLONG, Sample(Regular(2, 5, 4), full_matrices=True)],
        errors=[NO_MATRIX],
    ),
    row("Geqrf ops.geqrf Tensor.geqrf", geqrf, OBLONG, gradient=False),
    row(
        "ops.orgqr Orgqr Tensor.orgqr",
        lambda reflectors, scales: reflections(reflectors, scales)[..., : reflectors.shape[-1]],
        [Sample(T(2, 5, 4, low=-1, high=1), T(2, 3, low=0, high=1))],
    ),
    row(
        "Ormqr ops.ormqr Tensor.ormqr",
        ormqr,
        [
            Sample(T(4, 3, low=-1, high=1), T(3, low=0, high=1), T(4, 4), **options)
            for options in ({"left": False}, {"transpose": True})
        ],
    ),
    row(
        "Svd ops.svd Tensor.svd",
        samples=[*OBLONG, Sample(Regular(2, 5, 4), full_matrices=True), Sample(Regular(2, 5, 4), compute_uv=False)],
        out=part,
        **without_phases(svd),
    ),
    row("Eig", samples=[Sample(Regular(2, 4, 4), compute_v=v) for v in (True, False)], out=EIG, **without_phases(eig)),
    row("ops.eig", samples=SQUARE, out=EIG, **without_phases(eig)),
    row("ops.eigvals Tensor.eigvals", lambda x: eig(x)[0], SQUARE, out=whole, errors=[NOT_SQUARE]),
    row(
        "Eigh SelfAdjointEig",
        samples=[*SQUARE, Sample(Regular(2, 4, 4), compute_eigenvectors=False, lower=False)],
        out=part,
        **without_phases(eigh),
    ),
    *(each for name in ("fft", "ifft") for each in transforms(name, (*REAL, *COMPLEX), whole)),
    *(each for name in ("rfft", "ihfft") for each in transforms(name, REAL, whole)),
    *(each for name in ("irfft", "hfft") for each in transforms(name, (*REAL, *COMPLEX), lambda of: part(whole(of)))),
    row(
        "FFTWithSize",
        fft_with_size,
        [
            Sample(T(2, 4, 5), signal_ndim=2, inverse=False, real=False),
            Sample(T(2, 4, 5), signal_ndim=3, inverse=True, real=False, norm="ortho"),
            *(
                Sample(T(4, 5, dtype="float32"), signal_ndim=1, inverse=False, real=True, onesided=x)
                for x in (True, False)
            ),
        ],
        COMPLEX[:1],
    ),
    row(
        "ops.FFTWithSize",
        fft_with_size,
        [
            Sample(T(2, 4, 5), signal_ndim=2, inverse=True, real=True, **x)
            for x in ({"signal_sizes": (4, 9)}, {"onesided": False})
        ],
        COMPLEX,
        out=part,
    ),
    *(
        Row(f"ops.{name}", getattr(np.fft, name), [Sample(T(4, 5)), Sample(T(4, 5), -1)], (*ALL, *COMPLEX))
        for name in ("fftshift", "ifftshift")
    ),
    *(
        Row(f"ops.{name}", getattr(np.fft, name), [Sample(7, 0.5), Sample(8)], FLOATS[:1])
        for name in ("fftfreq", "rfftfreq")
    ),
]
