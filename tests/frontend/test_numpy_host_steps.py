"""`np.linalg` and `np.fft` under `jit`, against NumPy itself."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.fft import irfft, rfft
from numpy.linalg import LinAlgError, solve

import tvmops
from tests.frontend.test_numpy_code import assert_alike, np_version
from tvmops.frontend.calls import compiled

RANDOM = np.random.default_rng(0)
STACK = RANDOM.uniform(-0.4, 0.4, (2, 4, 4)) + np.diag([1.0, 2, 3, 4])
A, B, V = STACK[0], RANDOM.standard_normal((4, 3)), np.array([0.5, -1, 2, 1.25])
ARRAYS = A, B, V, STACK, A + 1j * RANDOM.uniform(-0.4, 0.4, (4, 4)), A.astype("f4"), np.rint(3 * A).astype("i4")

PROGRAMS = Path(__file__).with_name("numpy_host_steps.txt").read_text().splitlines()
if np_version >= "2.0.0":
    PROGRAMS += [
        "L.svdvals(t), L.cholesky(z @ z.conj().T, upper=True), L.pinv(b, rtol=None), L.matrix_rank(t, rtol=0.4)",
        "L.matrix_norm(t), L.matrix_norm(t, ord=2, keepdims=True), L.vector_norm(t, axis=(0, 2), ord=1)",
        "L.trace(t, offset=1), L.diagonal(t), L.cross(b, b[0]), L.outer(v, v), L.tensordot(t, a), L.matmul(a, b)",
        "L.matrix_transpose(t), L.vecdot(a, b[:, :1], axis=0), F.irfft2(z, (-1, -1)), L.vector_norm(t), L.solve(t, v)",
        "o = z * 0; F.fft(a, out=o) is o, o, F.irfft2(z[:, :3], None, (0, 1), None, a * 0)",
    ]


def program(text):
    *statements, last = text.replace("L.", "np.linalg.").replace("F.", "np.fft.").split("; ")
    scope = {"np": np, "__name__": __name__}
    body = "".join(f"    {line}\n" for line in [*statements, f"return {last}"])
    exec(f"def program(a, b, v, t, z, f, i):\n{body}", scope)
    return scope["program"]


def sampled(text):
    """Some need many kernels, which the op table runs too."""
    is_slow = text.startswith(("L.pinv", "L.cond", "L.matrix_norm", "L.matrix_power", "L.svd(a", "np.polyfit"))
    return pytest.param(text, id=text[:30], marks=[pytest.mark.slow] * is_slow)


@pytest.fixture
def traces(monkeypatch):
    """An item for each time that a call is traced."""
    found, traced = [], compiled.TracedCall
    monkeypatch.setattr(compiled, "TracedCall", lambda *args: found.append(0) or traced(*args))
    return found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", list(map(sampled, PROGRAMS)))
def test_programs(text):
    function = program(text)
    jitted, expected = tvmops.jit(function), function(*ARRAYS)
    for _ in range(2):
        results = jitted(*ARRAYS)
        assert [type(each) for each in results] == [type(each) for each in expected]
        assert_alike(results, expected)


def test_the_programs_call_every_function():
    called = set(re.findall(r"\b([LF])\.(\w+)\(", " ".join(PROGRAMS)))
    public = {("L", name) for name in np.linalg.__all__} | {("F", name) for name in np.fft.__all__}
    assert public - called == {("L", "LinAlgError")}


BAD_CALLS = """
    L.inv(b); L.inv(v); L.inv(a * 0); L.inv(f.astype('f2')); L.solve(a, b.T); L.solve(a, v[:3]); L.solve(b, v); L.det(b)
    L.solve(t, np.stack([a] * 3)); L.cholesky(-a); L.qr(v); L.qr(a, 'q'); L.svd(v); L.svd(a * np.nan); L.eigh(a, 'X')
    L.eigvals(a * np.inf); L.eig(b); L.lstsq(t, v, None); L.lstsq(a, v[:3], None); L.cond(b, 1); L.cond(b[:0])
    L.cond(a, 3); L.norm(t, 2); L.norm(v, 'nuc'); L.matrix_power(b, 2); L.matrix_power(a, 0.5); L.pinv(v)
    L.matrix_power(a * 0, -1); L.tensorinv(t); L.tensorinv(t, 0); L.tensorsolve(t, v); F.fft(v, 0); F.fft(v[:0])
    F.fft(v, axis=1); F.fft(v[0]); F.fft(v, norm='x'); F.fft(v, 2.5); F.irfft(v[:1]); F.fft2(v)
    F.fftn(t, (2, 2), (0,)); F.fftshift(v, 1); np.polyfit(v, v[:3], 1); np.polyfit(v, v, -1)
"""
if np_version < "2.5.0":  # NumPy 2.6 only warns
    BAD_CALLS += "    F.rfftn(t, axes=())"


@pytest.mark.parametrize("text", re.split(r"; |\n +", BAD_CALLS.strip()) + ["F.rfft(z)"] * (np_version >= "2.0.0"))
def test_errors_are_of_numpys_kind(text):
    with pytest.raises((ValueError, TypeError, IndexError)) as theirs, np.errstate(all="ignore"):
        program(text)(*ARRAYS)
    with pytest.raises(theirs.type, match=r"(?s)^np\..*\n  at <string>:2"):
        tvmops.jit(program(text))(*ARRAYS)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: irfft(rfft(solve(a + np.eye(4), a[0] * 2)) * 2),
        lambda a: np.linalg.eig(a),
        lambda a: abs(np.linalg.eigvals(a)).max(),
        lambda a: np.linalg.eigvals(a).real.max(),
        lambda a: np.linalg.lstsq(a[:, :2], a[0], None),
        lambda a: a[:, :2] @ np.linalg.lstsq(a[:, :2], a[0], None)[0],
        lambda a: np.polyfit(V, a[0], 1),
    ],
)
def test_one_trace_serves_whatever_the_values(function, traces):
    jitted = tvmops.jit(function)
    for a in A + A.T, A - A.T + np.eye(4), np.ones((4, 4)):
        assert_alike(jitted(a), function(a))
    assert len(traces) == 1


def test_a_result_that_is_used_follows_the_values():
    function = lambda a: (np.linalg.eigvals(a) * 2, len(np.linalg.lstsq(a[:, :2], a[0], None)[1]))  # noqa: E731
    jitted = tvmops.jit(function)
    for a in A + A.T, A - A.T, np.diag([1.0, 0, 0, 0]):
        assert_alike(jitted(a), function(a))


def test_constants_are_computed_while_tracing():
    report = tvmops.explain(lambda v: np.linalg.inv(np.eye(4) * 2) @ v, V)
    assert not report.host_steps and len(report.kernels) == 1


def is_positive_definite(a):
    try:
        np.linalg.cholesky(a)
    except LinAlgError:
        return False
    return True


def solved_somehow(a):
    x = a[0] * 0
    with contextlib.suppress(LinAlgError):
        x = (lambda: solve(a, V))()
    return x


@pytest.mark.parametrize("function", [is_positive_definite, solved_somehow])
def test_the_function_catches_its_own_error(function):
    jitted = tvmops.jit(function)
    for a in A, A * 0, A:
        assert_alike(jitted(a), function(a))


def test_other_blocks_cost_no_trace(traces):
    @tvmops.jit
    def function(a):
        with np.errstate(all="ignore"):
            return np.linalg.inv(a)

    for a in A, A * 0, A:
        try:
            assert_alike(function(a), np.linalg.inv(a))
        except LinAlgError:
            assert not a.any()
    assert len(traces) == 1


def test_a_singular_matrix_leaves_the_arguments_alone():
    @tvmops.jit
    def function(a, x):
        x += 1
        x[:] = solve(a, x)

    x = V.copy()
    for _ in range(2):
        before = x.copy()
        with pytest.raises(LinAlgError, match=r"(?s)^np.linalg.solve: Singular matrix.*x\[:\] = solve\(a, x\)$"):
            function(A * 0, x)
        assert_alike(x, before)
        function(A, x)
        assert_alike(x, solve(A, before + 1))


def test_transforms_and_export(tmp_path):
    function = lambda a: np.linalg.slogdet(a).logabsdet + abs(np.linalg.eigvals(a)).prod()  # noqa: E731
    slope = np.linalg.inv(STACK).swapaxes(1, 2) * (1 + np.linalg.det(STACK))[:, None, None]
    np.testing.assert_allclose(tvmops.vmap(tvmops.grad(function))(STACK), slope, 1e-9)
    assert tvmops.vmap(np.linalg.eigvals)(STACK).dtype == complex
    tvmops.export(lambda a: (function(a), np.linalg.qr(a), np.linalg.eigvals(a)), A, file_name=tmp_path / "f.tvmops")
    loaded = tvmops.load(tmp_path / "f.tvmops")(STACK[1])
    assert_alike(loaded, (function(STACK[1]), np.linalg.qr(STACK[1]), np.linalg.eigvals(STACK[1]) + 0j))
    assert loaded[1].R is loaded[1][1]
