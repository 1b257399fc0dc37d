"""The TE route keeps the promises of the tuned one."""

import numpy as np
import pytest

import tvmops
from tests.edges import OPERATIONS, each_dtype, every_pair
from tests.fuzz.hazards import against_a_wall, fresh_plans
from tests.fuzz.oracle import assert_same_bits
from tests.modes import route
from tests.processes import run
from tvmops import Parameter, Tensor, ops
from tvmops.frontend.calls.eager import op

pytestmark = pytest.mark.usefixtures("te_route", "graph_mode")
both_devices = pytest.mark.parametrize("device", ["CPU", "GPU"], indirect=True)


def whole_numbers(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype("f")


def schedules(function, *arrays):
    return [kernel.schedule for kernel in tvmops.explain(function, *map(Tensor, arrays)).kernels]


@both_devices
def test_only_ordered_kernels_keep_their_tir(device):
    name = {"CPU": "te_vectors", "GPU": "te_threads"}[device]
    assert schedules(lambda x: ops.softmax(x @ x).cumsum(0), whole_numbers(40, 40)) == [name, name, "scan"]


@pytest.mark.compiles
def test_tvm_schedules_the_kernel(monkeypatch):
    from tvmops.schedules import te_build

    made, loop_nests = [], te_build.loop_nests
    monkeypatch.setattr(te_build, "loop_nests", lambda module: made.append(module.script()) or loop_nests(module))
    assert tvmops.explain(lambda x: ops.exp(x * 2) + 1, Tensor(whole_numbers(99, 99))).kernels[0].source
    assert "T.parallel(" in made[0] and "T.vectorized(" in made[0] and made[0].count('T.sblock("stage') == 1
    assert "exp_" not in made[0]  # its compute was inlined


@pytest.mark.parametrize("family", OPERATIONS)
@each_dtype("float32", "int8")
def test_scalar_operations_have_the_tuned_routes_bits(family, dtype, device):
    function, tensors = (
        op(OPERATIONS[family], family, is_storable=False),
        [Tensor(array) for array in every_pair(dtype)],
    )
    found = function(*tensors)
    with route("tuned"):
        for number, wanted in enumerate(function(*tensors)):
            assert_same_bits(found[number].asnumpy(), wanted.asnumpy(), f"result {number}")


@pytest.mark.parametrize("step, depth", [(lambda x: x * x - x, 20), (lambda x: -abs(x), 125)])
def test_long_chains_compile(step, depth):
    def chain(x):
        for _ in range(depth):
            x = step(x)
        return x

    x = np.linspace(-0.9, 0.9, 70, dtype="f")
    np.testing.assert_array_equal(tvmops.jit(chain)(Tensor(x)).asnumpy(), chain(x))


@both_devices
@pytest.mark.parametrize("shape, axes", [((3, 1001), 1), ((131, 37), 0), ((67, 3, 69), (0, 2)), ((5, 3), (0, 1))])
def test_reductions_count_each_term_once_and_read_nothing_outside(shape, axes, device):
    x = whole_numbers(*shape)
    x.flat[-1] = np.nan
    found = tvmops.jit(lambda x: (x.sum(axes), x.amax(axes), x - (x > 0).astype("float32").sum(axes, keepdims=True)))(
        against_a_wall(x)
    )
    for result, wanted in zip(found, (x.sum(axes), x.max(axes), x - (x > 0).sum(axes, keepdims=True))):
        np.testing.assert_array_equal(result.asnumpy(), wanted)


def test_long_sums_are_accurate():
    x = np.full((1 << 25) + 3, 0.1, "f")
    np.testing.assert_allclose(Tensor.from_numpy(x).sum().asnumpy(), x.sum(dtype="d"), 1e-6)
    rows = Tensor.from_numpy(x[: 1 << 21].reshape(2, -1))
    np.testing.assert_allclose((rows @ rows.T).asnumpy(), float(x[0]) ** 2 * (1 << 20), 1e-5)


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_products_of_awkward_sizes_with_any_parameters(seed, device):
    a, b = whole_numbers(2, 23, 1031), whole_numbers(2, 41, 1031)
    with fresh_plans(seed):
        found = tvmops.jit(lambda a, b: ops.relu(a @ b.swapaxes(1, 2)))(against_a_wall(a), against_a_wall(b))
    np.testing.assert_array_equal(found.asnumpy(), np.maximum(a @ b.swapaxes(1, 2), 0))


@both_devices
def test_updates_in_place_see_the_old_values(device):
    first, second = whole_numbers(7, 300), whole_numbers(300, 7).T
    a, b = Parameter(first), Parameter(second)

    @tvmops.jit
    def step():
        total, difference = a + b, a - b
        ops.assign(a, total)
        ops.assign(b, difference)

    step()
    np.testing.assert_array_equal([a.asnumpy(), b.asnumpy()], [first + second, first - second])


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_threads_update_each_element_once(size):
    tvmops.set_context(runtime_num_threads=3)
    weight = Parameter(np.zeros(size, "f"))
    tvmops.jit(lambda: (ops.assign_add(weight, 1), None)[1])()
    assert (weight.asnumpy() == 1).all()


@both_devices
def test_a_bad_index_raises(device):
    x, indices = Tensor(whole_numbers(50)), np.arange(-50, 50)
    np.testing.assert_array_equal(x[Tensor(indices)].asnumpy(), x.asnumpy()[indices])
    for place in 3, 99:  # in a whole vector, and in the tail
        with pytest.raises(IndexError, match="index 77 is out of range for an axis of size 50"):
            x[Tensor(np.where(np.arange(100) == place, 77, indices))]


def test_inputs_need_no_alignment():
    x = whole_numbers(1003)
    for start in 1, 2, 3:
        part = x[start : start + 1000]
        np.testing.assert_array_equal((Tensor.from_numpy(part) * 2).asnumpy(), part * 2)


def test_a_new_constant_compiles_nothing():
    x = Tensor(whole_numbers(9))
    tvmops.jit(lambda x: x * 3 + 2)(x)
    before = tvmops.cache.stats()
    np.testing.assert_array_equal(tvmops.jit(lambda x: x * 5 + 7)(x).asnumpy(), x.asnumpy() * 5 + 7)
    assert tvmops.cache.stats() == before


def test_the_variable_is_read_by_set_context_and_by_each_trace(monkeypatch):
    x, double = Tensor(whole_numbers(9)), tvmops.jit(lambda x: x + x)

    def profiled():
        with tvmops.profile() as profile:
            double(x), -x
        return {kernel.schedule for kernel in profile.kernels}

    assert profiled() == {"te_vectors"}
    monkeypatch.setenv("TVMOPS_SCHEDULES", "tuned")
    tvmops.set_context()
    assert profiled() == {"pointwise"}
    monkeypatch.setenv("TVMOPS_SCHEDULES", " TE ")
    tvmops.jit(ops.neg)(x)
    assert profiled() == {"te_vectors"}
    monkeypatch.setenv("TVMOPS_SCHEDULES", "fast")
    with pytest.raises(ValueError, match=r"TVMOPS_SCHEDULES is 'fast'\. Set it to tuned or te"):
        tvmops.jit(ops.abs)(x)
    monkeypatch.undo()


@pytest.mark.compiles
def test_the_cache_keeps_the_routes_apart_and_a_warm_start_needs_no_tvm_and_may_fork(tmp_path):
    program = """
    import os, sys
    check(1 << 20)
    if not (child := os.fork()):
        check(1 << 20)
        os._exit(0)
    print(*tvmops.cache.stats(), "tvm" in sys.modules, os.waitpid(child, 0)[1])
    """
    outputs = [run(program, TVMOPS_CACHE_DIR=tmp_path, TVMOPS_SCHEDULES=name) for name in ("tuned", "te", "te")]
    assert outputs == ["1 0 True 0", "1 0 True 0", "0 1 False 0"]


def test_an_exported_model_carries_its_kernels(tmp_path):
    x = whole_numbers(3, 40)
    tvmops.export(tvmops.nn.Softmax(), Tensor(x), file_name=str(tmp_path / "model"))
    program = """
    import sys
    y = tvmops.load(sys.argv[1])(Tensor(np.ones((3, 40), "f")))
    print(y.asnumpy()[0, 0], "tvm" in sys.modules)
    """
    assert run(program, *tmp_path.iterdir(), TVMOPS_CACHE_DIR=tmp_path / "cache", TVMOPS_CACHE_ONLY=1) == "0.025 False"


@pytest.mark.slow
@pytest.mark.compiles
def test_tuning(tmp_path, monkeypatch):
    monkeypatch.setenv("TVMOPS_TUNING_DIR", str(tmp_path))
    x = Tensor(whole_numbers(64, 64))
    (kernel,) = tvmops.tune(ops.matmul, x, x, budget=3, progress=False).kernels
    assert (kernel.schedule, kernel.failures) == ("te_vectors", 0) and kernel.trials
