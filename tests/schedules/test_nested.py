"""Attention and its gradient as nested contractions, against NumPy in float64."""

import numpy as np
import pytest

from tvmops import prims as p
from tvmops.autodiff.batching import Batching
from tvmops.autodiff.reverse import cotangents, tangents
from tvmops.compiler.cpu import CpuBackend
from tvmops.compiler.link import link
from tvmops.compiler.passes import simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.program import scheduled_program
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.ir.machine import ISAS
from tvmops.library.composites import attention as library
from tvmops.library.composites.attention import ADD, HIDE, KEEP
from tvmops.library.composites.softmax import softmax
from tvmops.runtime import storage
from tvmops.runtime.cpu import CpuDevice, host_cpu
from tvmops.schedules.nested import hiding_of, roles_of

CPU = host_cpu(2)._replace(l1_bytes=4 << 10)  # so that a few dozen keys make several blocks
BACKEND, SCALE = CpuBackend(CpuDevice(CPU)), 0.3
slow = pytest.mark.slow


def normal(*shapes, dtype=np.float32):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape).astype(dtype) for shape in shapes]


def program_for(function, arrays, backend=BACKEND, frozen=False):
    inputs = tuple(p.placeholder(array.shape, dtypes.as_dtype(array.dtype)) for array in arrays)
    graph = simplified(Graph(inputs, tuple(function(*inputs))), Options(fuse=True, frozen=frozen, nests=True))
    return scheduled_program(graph, backend, True)


def schedules(program):
    return [unit.scheduled.schedule.name for unit in program.units]


def run(function, arrays, expected_schedules=None, backend=BACKEND, frozen=False):
    program = program_for(function, arrays, backend, frozen)
    assert schedules(program) == expected_schedules if expected_schedules else "nested" in schedules(program)
    plan = link(program, backend)
    results = plan.run([storage.borrowed(array.ctypes.data, array) for array in arrays])
    return [storage.as_array(s, t.shape, dtypes.to_numpy(t.dtype), t.nbytes) for s, t in zip(results, plan.outputs)]


def explicit(q, k, v, masks=()):
    return library.attention(q, k, v, SCALE, masks)[0]


def spelled(q, k, v, masks=()):
    scores = library.masked(p.matmul(q, k, transpose_b=True) * SCALE, masks)
    return p.matmul(softmax(scores, [scores.ndim - 1], bool(masks)), v)


both = pytest.mark.parametrize("attend", [explicit, spelled])


def causal(q, k):
    pairs = q.shape[-2], k.shape[-2]
    return KEEP, p.iota(pairs, 1) <= p.iota(pairs, 0)


def weights_of(q, k, masks=(), dtype=np.float64):
    scores = q.astype(dtype) @ k.astype(dtype).swapaxes(-1, -2) * dtype(SCALE)
    for role, mask in masks:
        scores = scores + mask if role == ADD else np.where(mask == (role == HIDE), -np.inf, scores)
    largest = scores.max(-1, keepdims=True)
    powers = np.exp(scores - largest)
    return np.where((largest == -np.inf) & bool(masks), 0, powers / powers.sum(-1, keepdims=True))


def expected(q, k, v, masks=(), dtype=np.float64):
    """By broadcasting, since BLAS may skip a zero."""
    with np.errstate(all="ignore"):
        return (weights_of(q, k, masks, dtype)[..., None] * v[..., None, :, :].astype(dtype)).sum(-2)


def assert_close(got, wanted, tolerance=3e-6):
    np.testing.assert_allclose(got, wanted, tolerance, tolerance)


@both
@pytest.mark.parametrize("depth, columns", [(4, 5), (16, 32), (33, 19)])
def test_sizes_around_every_edge(attend, depth, columns):
    for rows, keys in [(17, 4), (20, 5), (33, 7), (49, 13), (51, 26), (97, 55), (129, 131)]:
        arrays = normal((3, rows, depth), (3, keys, depth), (3, keys, columns))
        assert_close(*run(lambda *x: [attend(*x)], arrays, ["nested"]), expected(*arrays))


@pytest.mark.parametrize("attend", [explicit, pytest.param(spelled, marks=slow)])
def test_grouped_heads_are_read_from_one_tensor_and_written_side_by_side(attend):
    parts = range(4), range(4, 6), range(6, 8)  # the heads of the queries, the keys and the values

    def function(x, bias):
        x = p.transpose(p.reshape(x, (2, 30, 8, 12)), (0, 2, 1, 3))
        q, k, v = (p.reshape(p.slice_axis(x, 1, at), (2, 2, len(at) // 2, 30, 12)) for at in parts)
        y = p.reshape(attend(q * 0.5, k, v, [(ADD, bias)]), (2, 4, 30, 12))
        return [p.reshape(p.transpose(y, (0, 2, 1, 3)), (2, 30, 48)) + 1]

    x, bias = arrays = normal((2, 30, 96), (2, 2, 30, 30))
    q, k, v = (x.reshape(2, 30, 8, 12).transpose(0, 2, 1, 3)[:, at].reshape(2, 2, -1, 30, 12) for at in parts)
    wanted = expected(q * 0.5, k, v, [(ADD, bias)]).reshape(2, 4, 30, 12).transpose(0, 2, 1, 3).reshape(2, 30, 48) + 1
    assert_close(*run(function, arrays, ["nested"]), wanted)


@slow
@both
def test_views_that_cut_every_axis(attend):
    def shuffled(x, xp=p):
        return xp.reshape(xp.transpose(xp.reshape(x, (2, 6, 4, 4, 3)), (0, 2, 1, 4, 3)), (2, 24, 12))

    arrays = normal(*[(2, 24, 12)] * 3)
    (got,) = run(lambda *x: [shuffled(attend(*map(shuffled, x)))], arrays)
    assert_close(got, shuffled(expected(*(shuffled(x, np) for x in arrays)), np))


@slow
@both
@pytest.mark.parametrize("still", range(3))
@pytest.mark.parametrize("axis", range(3))
def test_an_operand_that_is_broadcast(attend, still, axis):
    arrays = normal(*[[1 if (at, each) == (still, axis) else (2, 20, 8)[each] for each in range(3)] for at in range(3)])
    (got,) = run(lambda *x: [attend(*(p.broadcast(each, (2, 20, 8)) for each in x))], arrays)
    assert_close(got, expected(*(np.broadcast_to(each, (2, 20, 8)) for each in arrays)))


def masks_of_every_form(rows, keys):
    ahead = np.arange(keys) - np.arange(rows)[:, None]
    scattered = np.random.default_rng(0).random((rows, keys)) < 0.5
    scattered[[0, 18, -1]] = False
    return [ahead <= 0, ahead > 20, abs(ahead) < 4, (ahead < -30) & (ahead % 2 == 0), scattered, ahead > keys]


@pytest.mark.parametrize(
    "attend, role",
    [(explicit, ADD)]
    + [pytest.param(each, role, marks=slow) for each in (explicit, spelled) for role in (KEEP, HIDE)]
    + [pytest.param(spelled, ADD, marks=slow)],
)
def test_masks_infinities_and_nan_give_what_the_formula_does(attend, role):
    def check(keep, *changes):
        arrays = normal((70, 8), (75, 8), (75, 6))
        for operand, place, value in changes:
            arrays[operand][place] = value
        mask = np.where(keep, 0, -np.inf).astype(np.float32) if role == ADD else keep ^ (role == HIDE)
        (got,) = run(lambda q, k, v, m: [attend(q, k, v, [(role, m)])], [*arrays, mask], ["nested"])
        assert_close(got, expected(*arrays, [(role, mask)], np.float32), 1e-5)

    for keep in masks_of_every_form(70, 75):
        check(keep)
        for operand in range(3):
            for value in np.inf, -np.inf, np.nan:
                check(keep, (operand, (66, 1), value))
                check(keep, (operand, (2, 1), value))
        check(keep, (2, np.s_[:, 3], 3e38))  # their sum overflows, and their weighted mean does not
        # The first block's weights underflow only once the largest score has risen twice.
        check(keep, (0, np.s_[:], 1), (1, 30, 30), (1, 60, 60), (2, (0, 0), np.inf))


@pytest.mark.parametrize("frozen", [True, pytest.param(False, marks=slow)])
def test_zeros_for_weights_that_are_nan(frozen):
    def function(q, k, v, mask):
        weights = softmax(p.matmul(q, k, transpose_b=True) * SCALE + mask, [1])
        return [p.matmul(p.select(~p.equal(weights, weights), 0, weights), v)]

    for keep in masks_of_every_form(70, 75):
        q, k, v, mask = arrays = [*normal((70, 8), (75, 8), (75, 6)), np.where(keep, 0, -np.inf).astype(np.float32)]
        q[40, 0] = np.nan
        with np.errstate(all="ignore"):
            wanted = np.nan_to_num(weights_of(q, k, [(ADD, mask)])) @ v
        assert_close(*run(function, arrays, ["nested"], frozen=frozen), wanted)


@both
def test_a_causal_mask_is_read_off_without_the_products(attend):
    (unit,) = program_for(lambda q, k, v: [attend(q, k, v, [causal(q, k)])], normal(*[(40, 8)] * 3)).units
    assert len(unit.lowered.buffers) == 4
    assert hiding_of(unit.lowered.kernel, roles_of(unit.lowered.kernel))


@slow
@both
@pytest.mark.parametrize("dtype, tolerance", [(np.float64, 1e-13), (np.float16, 1e-2)])
def test_other_dtypes(attend, dtype, tolerance):
    arrays = normal((2, 21, 9), (2, 45, 9), (2, 45, 17), (45,), dtype=dtype)
    (got,) = run(lambda q, k, v, m: [attend(q, k, v, [(ADD, m), causal(q, k)])], arrays, ["nested"])
    assert got.dtype == dtype
    assert_close(got, expected(*arrays[:3], [(ADD, arrays[3]), (KEEP, np.tri(21, 45, dtype=bool))]), tolerance)


@slow
@both
@pytest.mark.parametrize("rows", [8, 40, 70])
@pytest.mark.parametrize(
    "isa", [CPU.isa._replace(vector_bytes=64, vector_registers=32), ISAS["sse4.2"]], ids=["wide", "narrow"]
)
def test_the_tiles_of_other_processors(attend, isa, rows):
    if not CPU.isa.is_x86:
        pytest.skip("needs an x86 processor")
    arrays, backend = normal((2, rows, 21), (2, 77, 21), (2, 77, 35)), CpuBackend(CpuDevice(CPU._replace(isa=isa)))
    (got,) = run(lambda q, k, v: [attend(q, k, v, [causal(q, k)])], arrays, backend=backend)
    assert_close(got, expected(*arrays, [(KEEP, np.tri(rows, 77, dtype=bool))]))


def test_a_spelling_runs_only_where_the_graph_is_frozen():
    def is_running(attend, frozen):
        (unit,) = program_for(lambda *x: [attend(*x)], normal(*[(40, 8)] * 3), frozen=frozen).units
        return unit.lowered.kernel.body[unit.lowered.kernel.find("mix")[0]].attr

    assert [is_running(explicit, False), is_running(spelled, True), is_running(spelled, False)] == [True, True, False]


def test_short_scores_that_a_gradient_needs_are_computed_once():
    def step(q, k, v):
        return [y := explicit(q, k, v), *cotangents([y], [y], [q, k, v])]

    assert schedules(program_for(step, normal(*[(2, 64, 16)] * 3))).count("matmul") == 6


def gradients(q, k, v, dy, masks):
    """Of `expected`, and lastly for the scores."""
    with np.errstate(all="ignore"):
        weights = weights_of(q, k, masks)
    dweights = dy.astype(np.float64) @ v.swapaxes(-1, -2)
    dscores = weights * (dweights - (dweights * weights).sum(-1, keepdims=True))
    return dscores @ k * SCALE, dscores.swapaxes(-1, -2) @ q * SCALE, weights.swapaxes(-1, -2) @ dy, dscores


LONG = (2, 530, 8), (521, 8), (2, 521, 6), (2, 530, 6)


@pytest.mark.parametrize("role", [KEEP, pytest.param(ADD, marks=slow)])
def test_the_gradient_of_a_long_attention(role):
    def function(q, k, v, dy, mask):
        return cotangents([explicit(q, k, v, [(role, mask)])], [dy], [q, k, v])

    arrays = normal(*LONG)
    for keep in masks_of_every_form(530, 521):
        mask = keep if role == KEEP else np.where(keep, 0, -np.inf).astype(np.float32)
        dq, dk, dv, _ = gradients(*arrays, [(role, mask)])
        for got, wanted in zip(run(function, [*arrays, mask]), (dq, dk.sum(0), dv), strict=True):
            assert_close(got, wanted, 2e-5)


@slow
def test_the_gradient_of_a_long_bias():
    def function(q, k, v, dy, bias):
        return cotangents([explicit(q, k, v, [(ADD, bias), causal(q, k)])], [dy], [q, bias])

    *arrays, bias = normal(*LONG, (530, 521))
    dq, _, _, dscores = gradients(*arrays, [(ADD, bias), (KEEP, np.tri(530, 521, dtype=bool))])
    for got, wanted in zip(run(function, [*arrays, bias]), (dq, dscores.sum(0)), strict=True):
        assert_close(got, wanted, 2e-5)


@slow
def test_a_second_derivative_of_a_long_attention():
    def function(q, k, v, dy, direction):
        return tangents(cotangents([explicit(q, k, v)], [dy], [q]), [q], [direction])

    q, *others, direction = arrays = normal(*LONG, LONG[0], dtype=np.float64)
    after, before = (gradients(q + step * direction, *others, [])[0] for step in (1e-5, -1e-5))
    assert_close(*run(function, arrays), (after - before) / 2e-5, 1e-7)


@slow
def test_a_long_matrix_that_is_no_softmax():
    def function(x, y, v):
        return [p.matmul(p.exp(-p.absolute(p.matmul(x, y, transpose_b=True))), v)]

    x, y, v = arrays = normal(*LONG[:3])
    assert_close(*run(function, arrays, ["nested"]), np.exp(-abs(x.astype(np.float64) @ y.T)) @ v, 2e-5)


def forward(q, k, v):
    return [explicit(q, k, v, [causal(q, k)])]


def spelled_forward(q, k, v):
    """Two layers share a mask."""
    masks = [causal(q, k)]
    return [spelled(spelled(q, k, v, masks), k, v, masks)]


def training_step(q, k, v):
    return [*(y := forward(q, k, v)), *cotangents(y, y, [q, k, v])]


def test_a_long_training_step_attends_once_and_then_once_for_each_gradient():
    assert schedules(program_for(training_step, normal(*[(600, 8)] * 3))).count("nested") == 4


@slow
@pytest.mark.parametrize("varied", range(3))
def test_a_batch_of_attentions_is_one(varied):
    def function(*operands):
        example = [p.placeholder(x.shape[1:], x.dtype) if at == varied else x for at, x in enumerate(operands)]
        return [Batching(3, {example[varied]: operands[varied]}).stacked(explicit(*example))]

    shapes = [(20, 8), (20, 8), (2, 20, 8)]
    arrays = normal(*((3, *shape) if at == varied else shape for at, shape in enumerate(shapes)))
    wanted = [expected(*(x[each] if at == varied else x for at, x in enumerate(arrays))) for each in range(3)]
    assert_close(*run(function, arrays, ["nested"]), wanted)


@pytest.mark.parametrize(
    "function", [forward, *(pytest.param(each, marks=slow) for each in (training_step, spelled_forward))]
)
def test_memory_is_linear_in_the_length(function):
    def workspace(length):
        return link(program_for(function, [np.empty((2, length, 16), np.float32)] * 3), BACKEND).workspace_bytes

    assert workspace(1 << 16) <= 64 * workspace(1 << 10) < 1 << 26
