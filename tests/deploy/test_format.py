"""Holds what stored models depend on: every primitive's name and attributes, and every op's key and parameters.

When a test here fails, add a migration. The fixtures stand for users' files, and are never written again.
"""

import inspect
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import tvmops
from tests.deploy.test_export import check
from tvmops import Tensor, mint, nn, ops  # noqa: F401  (it has ops of its own)
from tvmops._old_names import PRIMITIVES
from tvmops.frontend.tracing.op import OPS
from tvmops.ir.graph import PRIMS, Kind
from tvmops.library import suppression
from tvmops.prims import Collective

HERE = Path(__file__).parent
X = np.linspace(0.05, 0.95, 48, dtype=np.float32).reshape(6, 8)[::-1].copy()
INDICES = np.array([4, 1, 1, 3], np.int32)
UNARY = (
    "neg abs floor ceil trunc round sqrt exp exp2 expm1 log log2 log10 log1p tanh erf erfc sin cos tan asin acos atan"
)
BINARY = "add sub mul div fmod floor_div remainder pow maximum minimum copysign atan2 equal less less_equal"
ON_INTEGERS = "gcd bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"


def every_primitive(x, indices):
    """Their weighted sum, so that a change to any one shows."""
    image, z = x.reshape(1, 1, 6, 8), ops.Complex()(x, x * x)
    parts = [
        *(getattr(ops, name)(x) for name in UNARY.split()),
        *(getattr(ops, name)(x, x[::-1]) for name in BINARY.split()),
        *(getattr(ops, name)(indices, indices[::-1]) for name in ON_INTEGERS.split()),
        *(
            ops.gelu(x),
            ops.softmax(x),
            ops.select(~(x > 0.5), x, 2.0),
            x.view(tvmops.int32) % 7,
            ops.real(z * z),
            ops.imag(z),
        ),
        *(x.T, ops.pad(x, (1, 2), value=3), ops.concat([x, x[:2]]), ops.stack([x[at % 6] * at for at in range(40)])),
        *(ops.broadcast_to(x[0], (2, 8)), ops.arange(5), x.prod(0), ops.amin(x, 1), x @ x.T, x[indices]),
        *(ops.unsorted_segment_sum(x[:4], indices, 5), ops.CumSum(reverse=True)(x, 1), ops.topk(x, 3)[1]),
        tvmops.grad(lambda image: ops.square(ops.avg_pool2d(image, 3, 2)))(image),
    ]
    return x, ops.stack([(part.ravel().double() * ops.arange(1, part.size + 1)).sum() for part in parts])


@pytest.mark.parametrize("name", ["fixed", "dynamic"])
def test_files_of_format_1_still_open(name):
    check(tvmops.load(HERE / f"format1_{name}.tvmops"), 2, 5, 6)


def test_stored_primitives_keep_their_meaning():
    stored = tvmops.load(HERE / "format1_primitives.tvmops")(X, INDICES)[1]
    np.testing.assert_allclose(
        stored.asnumpy(), tvmops.jit(every_primitive)(Tensor(X), Tensor(INDICES))[1].asnumpy(), 1e-5
    )


def every_composite(x):
    image, attention = x.reshape(1, 2, 3, 8), nn.MultiheadAttention(8, 2, has_bias=False)
    for weight in attention.get_parameters():
        weight.set_data(ops.sin(ops.arange(weight.size).float()).reshape(weight.shape))
    convolved = lambda weight: ops.conv2d(image, weight, stride=2, pad_mode="same")  # noqa: E731
    return (
        *tvmops.value_and_grad(convolved)(x.reshape(4, 2, 2, 3)),
        *(ops.max_pool2d(image, 2, ceil_mode=True), ops.avg_pool2d(image, 3, 2, 1), ops.softmax(x), ops.log_softmax(x)),
        *(ops.layer_norm(x, 8), *ops.rms_norm(x, x[0]), ops.batch_norm(x, x[0], x[1], None, None), ops.concat([x, x])),
        *attention(x, x, x, x[0, :6] > 0.87),
    )


def test_stored_composites_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_composites.tvmops")(X)
    for result, expected in zip(stored, every_composite(Tensor(X)), strict=True):
        np.testing.assert_allclose(result.asnumpy(), expected.asnumpy(), 1e-5, 1e-6)


def every_pool_and_variance(x):
    image = x.reshape(1, 1, 6, 8)
    return ops.adaptive_avg_pool2d(image, (4, 2)), *ops.adaptive_max_pool2d(image, (2, 3), True), ops.var(x, 0)


def test_stored_pools_and_variances_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_pools_and_variance.tvmops")(X)
    for result, expected in zip(stored, tvmops.jit(every_pool_and_variance)(Tensor(X)), strict=True):
        np.testing.assert_allclose(result.asnumpy(), expected.asnumpy(), 1e-5, 1e-6)


def every_host_step(x):
    """Vectors are left out, since their signs are LAPACK's choice."""
    a, b = x[:4, :4] + 2 * ops.eye(4), x[:4, 4:]
    return (
        *(ops.matrix_solve(a, b), ops.inverse(a), *tvmops.value_and_grad(ops.det)(a), *ops.slogdet(a), ops.lstsq(a, b)),
        *(ops.cholesky(a), ops.qr(a)[1], ops.svd(a)[0], ops.Eigh(lower=False)(a)[0], ops.eigvals(a)),
        *(ops.rfft2(x, (4, 7), norm="ortho"), ops.irfft(ops.fft(x), 5, 0)),
    )


def test_stored_host_steps_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_host_steps.tvmops")(X)
    for result, expected in zip(stored, tvmops.jit(every_host_step)(Tensor(X)), strict=True):
        np.testing.assert_allclose(result.asnumpy(), expected.asnumpy(), 1e-5, 1e-6)


def convolutions():
    weights = np.sin(np.arange(16 * 16 * 9, dtype=np.float32)).reshape(16, 16, 3, 3) / 12
    return nn.SequentialCell([nn.Conv2d(16, 16, 3, stride, weight_init=Tensor(weights)) for stride in (1, 2)])


IMAGE = np.cos(np.arange(16 * 32 * 32, dtype=np.float32)).reshape(1, 16, 32, 32)


def test_stored_packed_weights_keep_their_meaning():
    stored, expected = tvmops.load(HERE / "format2_frozen.tvmops"), convolutions()(Tensor(IMAGE)).asnumpy()
    np.testing.assert_allclose(stored(IMAGE).asnumpy(), expected, 1e-4, 1e-5)
    np.testing.assert_allclose(
        tvmops.vmap(stored)(Tensor([IMAGE, -IMAGE])).asnumpy(), [expected, -expected], 1e-4, 1e-5
    )


def every_kind_of_loop(x):
    for i in range(12):
        x[i % 6, : i - 2] += x[0, i // 2 : i // 2 + 2].sum() / (i + 1) if x[i % 6, 0] > 0.5 else 1 / (i - 20)
        x[5, 7] = x[4, : i % 8].sum() + 1 / (i * i - 50)
    return x


def test_stored_loops_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_loops.tvmops")
    np.testing.assert_allclose(stored(X.copy()), every_kind_of_loop(X.copy()), 1e-5)


def by_regions(x):
    return tvmops.grad(lambda x: (x[1:] * x[:-1]).sum())(x) / x.shape[0] if x.shape[0] > 4 else x * 2


def test_stored_cases_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_cases.tvmops")
    np.testing.assert_allclose(stored(X[:3]).asnumpy(), X[:3] * 2)
    padded = np.pad(X, ((1, 1), (0, 0)))
    np.testing.assert_allclose(stored(X).asnumpy(), (padded[2:] + padded[:-2]) / 6, 1e-6)


def test_stored_checks_keep_their_meaning():
    stored = tvmops.load(HERE / "format2_checks.tvmops")  # of `ops.CheckNumerics()`
    np.testing.assert_array_equal(stored(X).asnumpy(), X)
    with pytest.raises(ValueError, match="holds NaN"):
        stored(X * np.nan)


def nodes_in(graph):
    for node in graph.get("nodes", ()):
        yield node
        yield from (each for body in node[2] if isinstance(body, dict) for each in nodes_in(body))


def test_every_primitive_is_in_some_fixture():
    manifests = (json.loads(zipfile.ZipFile(path).read("manifest.json")) for path in HERE.glob("*.tvmops"))
    names = {node[0] for manifest in manifests for step in manifest["steps"] for node in nodes_in(step)}
    never_stored = {"repeat", "piecewise", "nested", "as_strided", suppression._suppress.name}
    never_stored |= {name for name, prim in PRIMS.items() if isinstance(prim, Collective)}
    storable = {name for name, prim in PRIMS.items() if prim.kind not in (Kind.INPUT, Kind.MARKER, Kind.TUPLE)}
    assert storable - {PRIMITIVES.get(name, name) for name in names} == never_stored


def test_ops_keep_their_keys_and_parameters():
    """Each line of the list is a key and its parameters. New parameters go at the end, and new ops on new lines."""
    for key, *names in (line.split("\t") for line in (HERE / "op_keys.txt").read_text().splitlines()):
        assert list(inspect.signature(OPS[key][1]).parameters)[: len(names)] == names, key
