"""Views share memory and still behave as values."""

import copy
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tvmops
from tvmops import Parameter, Tensor, nn, ops
from tvmops.frontend.tensors.placement import Placement, _reshaped, indexed, row_major
from tvmops.frontend.tracing.trace import Trace
from tvmops.runtime import plan
from tvmops.runtime.storage import host_pool

SHAPE = 24, 8, 640  # even a row is too large to be copied at once
BASE = np.arange(np.prod(SHAPE), dtype=np.float32).reshape(SHAPE)
VIEWS = {
    "row": (lambda x: x[3],) * 2,
    "rows": (lambda x: x[2:20],) * 2,
    "column": (lambda x: x[..., 5],) * 2,
    "backwards": (lambda x: x[::-2, None, 1, 7::3],) * 2,
    "reshape": (lambda x: x.reshape(-1, 64),) * 2,
    "transpose": (lambda x: x.T,) * 2,
    "chain": (lambda x: x[1:].swapaxes(0, 1)[2].reshape(23, 10, 64)[:, 1:],) * 2,
    "squeeze": (lambda x: ops.expand_dims(x, 1).squeeze().flatten(), np.ravel),
    "split": (lambda x: x.split(4, 1)[1], lambda a: a[:, 4:]),
    "unbind": (lambda x: ops.Unstack(1)(x)[2], lambda a: a[:, 2]),
    "iteration": (lambda x: list(x)[-1],) * 2,
    "broadcast": (lambda x: ops.broadcast_to(x[:, :1], SHAPE), lambda a: np.broadcast_to(a[:, :1], SHAPE)),
    "small": (lambda x: x[2, :3, ::-40].T,) * 2,
    "empty": (lambda x: x[5:2].T,) * 2,
}
each_view = pytest.mark.parametrize(("ours", "numpys"), VIEWS.values(), ids=VIEWS)


def same(tensor, expected):
    np.testing.assert_array_equal(tensor.asnumpy(), expected, strict=True)


def kernels_of(work):
    with tvmops.profile() as profile:
        result = work()
    return sum(kernel.calls for kernel in profile.kernels), result


@each_view
def test_a_view_launches_nothing_and_the_next_op_reads_through_it(ours, numpys, device):
    x = Tensor(BASE) + 0
    before = x._spec.memory.pool if device == "GPU" else host_pool
    held = before.live_bytes
    count, view = kernels_of(lambda: ours(x))
    assert count == 0 and before.live_bytes <= held
    for function in (ops.neg, tvmops.jit(lambda view: -view)):
        for _ in range(2):
            count, result = kernels_of(lambda: function(view))  # noqa: B023
            assert count == bool(view.size)
            same(result, -numpys(BASE))
    same(view, numpys(BASE))
    assert view.asnumpy().flags.c_contiguous


@each_view
def test_a_write_to_either_side_leaves_the_other(ours, numpys, device):
    x = Tensor(BASE)
    written, kept = ours(x), ours(x)
    written[...] = -1
    same(written, np.full_like(numpys(BASE), -1))
    same(x + 0, BASE)
    x[...] = 0
    same(kept, numpys(BASE))
    same(x, BASE * 0)


def optimiser_step(x):
    nn.SGD([x], 1.0)((ops.ones_like(x),))


def from_dlpack(x):
    if not (array := np.from_dlpack(x)).flags.writeable and np.lib.NumpyVersion(np.__version__) < "2.3.0":
        pytest.skip("this NumPy imports arrays as read-only")
    return array


def through_dlpack(x):
    from_dlpack(x)[...] -= 1


def through_numpy(x):
    np.asarray(x)[...] -= 1


WRITES = [
    optimiser_step,
    through_dlpack,
    through_numpy,
    lambda x: x.sub_(1),
    lambda x: x.set_data(BASE - 1),
    lambda x: ops.assign_sub(x, 1),
    tvmops.jit(lambda x: ops.assign(x, x - 1)),
]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("name", ["row", "column", "reshape", "small"])
def test_every_kind_of_write_spares_the_views(write, name):
    x, take = Parameter(BASE), VIEWS[name][0]
    view = take(x)
    write(x)
    same(x, BASE - 1)
    same(view, take(BASE))


@pytest.mark.parametrize("hand_out", [Tensor.asnumpy, from_dlpack])
@pytest.mark.parametrize("name", ["row", "column", "reshape", "small"])
def test_memory_that_a_view_hands_out_is_its_own(hand_out, name):
    x, take = Tensor(BASE), VIEWS[name][0]
    view = take(x)
    hand_out(view)[...] = 7
    same(view + 0, np.full_like(take(BASE), 7))
    same(x, BASE)


@pytest.mark.parametrize("name", ["row", "column", "reshape", "small"])
def test_memory_that_numpy_can_change_is_copied_at_once(name):
    array, lent, take = BASE.copy(), Tensor(BASE), VIEWS[name][0]
    for x, outside in ((Tensor.from_numpy(array), array), (lent, lent.asnumpy())):
        view = take(x)
        outside[...] = 0
        same(view, take(BASE))
        x[0] = 1
        assert outside[0].all()


def test_copies_of_views_are_whole_tensors():
    x = Tensor(BASE)
    makers = Tensor, Parameter, Tensor.copy, Tensor.contiguous, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))
    copies = [make(x[..., 5]) for make in makers]
    x[...] = 0
    for each in copies:
        same(each, BASE[..., 5])


def test_overlapping_assignments(mode):
    def shuffle(x, column):
        x[..., 0] = column
        x[1:] = x[:-1]
        first = x[..., 1]
        x[..., 1] = x[..., 2]
        x[..., 2] = first

    x, expected, run = Tensor(BASE), BASE.copy(), tvmops.jit(shuffle) if mode != "pynative" else shuffle
    for _ in range(2):
        run(x, x[..., 9])
        expected[..., 0] = expected[..., 9]
        expected[1:] = expected[:-1].copy()
        expected[..., [1, 2]] = expected[..., [2, 1]]
        same(x + 0, expected)


def test_a_compiled_call_assigns_to_a_strided_view():
    x = Tensor(BASE)
    captured = x[..., 1]

    @tvmops.jit
    def bump(view):
        view[0] += captured[1]
        captured[0] += 1

    for _ in range(3):
        view = x[..., 0]
        bump(view)
        same(view[0], BASE[0, :, 0] + BASE[1, :, 1])
    same(captured[0], BASE[0, :, 1] + 3)
    same(x, BASE)


def test_products_gradients_and_complex_numbers_through_strides(tmp_path):
    a = np.random.default_rng(0).normal(size=(6, 10)).astype(np.float32)
    x, z = Tensor(a), Tensor(a + 1j * a[::-1])
    np.testing.assert_allclose((x.T[::2] @ x[:, ::-3]).asnumpy(), a.T[::2] @ a[:, ::-3], 1e-5, 1e-5)
    same(tvmops.grad(lambda v: (v * v).sum())(x.T), 2 * a.T)
    same(tvmops.vmap(ops.neg)(x.T), -a.T)
    same(tvmops.jit(lambda v: v * float(v[0, 1]) if v.asnumpy().any() else v)(x.T), a.T * a[1, 0])
    same(z.T[::-2], (a + 1j * a[::-1]).T[::-2])
    same(-z.T[::-2], -(a + 1j * a[::-1]).T[::-2])
    weight = x[::-1].T
    tvmops.export(lambda v: v + weight, x.T, file_name=tmp_path / "model.tvmops")
    same(tvmops.load(tmp_path / "model.tvmops")(Tensor(a.T * 2)), a.T * 2 + a[::-1].T)


def test_a_loop_over_positions_traces_and_plans_once(monkeypatch, device):
    def sweep(x, positions):
        for i in positions:
            total = x[i] + x[i : i + 1, :][0] + x[:, np.int64(i)]
            x[i][i] = total[0]

    x, expected, made = Tensor(BASE[0, 0, :400].reshape(20, 20)), BASE[0, 0, :400].reshape(20, 20).copy(), []
    sweep(x, range(13))
    monkeypatch.setattr(plan, "on_new", [made.append])
    monkeypatch.setattr(Trace, "finish", made.append)
    sweep(x, range(13, 20))
    sweep(expected, range(20))
    assert not made
    same(x, expected)


@pytest.mark.parametrize("name", ["row", "column"])
def test_a_small_view_does_not_make_a_write_copy_the_base(name):
    x, take = Tensor(BASE), VIEWS[name][0]
    address, view = x._storage.address, take(x)
    x[3] = x[4]
    x[..., 5] = x[..., 6]
    x[0][1] = x.T[0, 0, 0]
    x.reshape(-1)[2] = 5
    assert x._storage.address == address
    same(view, take(BASE))


def test_a_small_view_lets_go_of_a_dead_base():
    other, held = Tensor(BASE), host_pool.live_bytes
    x = Tensor(BASE)
    row = x.reshape(24, -1)[3]
    del x
    assert host_pool.live_bytes <= held
    columns = [Tensor(BASE)[..., 5] for _ in range(4)]
    assert host_pool.live_bytes < held + 2 * BASE.nbytes
    assert other.T.ndim == 3 and host_pool.live_bytes <= held
    same(row, BASE[3].ravel())
    for column in columns:
        same(column, BASE[..., 5])


def test_threads_read_views_while_the_base_is_written():
    x, done = Tensor(BASE), threading.Event()
    latest = [(x[3], x[..., 5], 0)]

    def read():
        while not done.is_set():
            row, column, step = latest[0]
            same(row - step, BASE[3])
            same(-column, -BASE[..., 5] - step)
            same(column[::2], BASE[::2, :, 5] + step)
            same(column, BASE[..., 5] + step)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for step in range(1, 300):
                x.add_(1)
                latest[0] = x[3], x[..., 5], step
        finally:
            done.set()
            sys.setswitchinterval(interval)
    for reader in readers:
        reader.result()


def test_placements_agree_with_numpy():
    def read(placement):
        grid = np.indices(placement.shape, sparse=True)
        return np.broadcast_to(placement.offset + sum(map(np.multiply, grid, placement.strides)), placement.shape)

    choose, whole = random.Random(0).choice, np.arange(144).reshape(4, 6, 1, 6)
    parts = [None, ..., 0, -1, 3, 9, slice(None), slice(1, None, 2), slice(None, None, -1), slice(4), slice(0, 1, 0)]
    for _ in range(3000):
        key = tuple(choose(parts) for _ in range(choose(range(6))))
        picked = indexed(Placement(whole.shape, row_major(whole.shape), 0), key)
        try:
            expected = whole[key]
        except (IndexError, ValueError):
            assert picked is None
            continue
        np.testing.assert_array_equal(read(picked), expected, strict=True)
        first = choose([n for n in range(1, 145) if expected.size % n == 0])
        if expected.ndim and expected.size:
            reshaped, placement = expected.reshape(first, 1, -1), _reshaped(picked, (first, 1, expected.size // first))
            assert (placement is not None) == np.shares_memory(reshaped, whole)
            assert placement is None or np.array_equal(read(placement), reshaped)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_random_programs_behave_as_if_every_view_were_a_copy(seed, device):
    choose = random.Random(seed).choice
    takes = [lambda x: x[1], lambda x: x[1:], lambda x: x.T, lambda x: x[..., ::-2], lambda x: x.reshape(-1, 1)]
    pairs, lent = [], []
    for step in range(60):
        pairs = [pair for pair in pairs if pair[1].ndim and len(pair[1]) > 1] or [(Tensor(BASE), BASE.copy())]
        x, expected = pairs[at := choose(range(len(pairs)))]
        match choose(["view", "view", "view", "write", "lend", "drop"]):
            case "view":
                take = choose(takes)
                pairs.append((take(x), take(expected).copy()))
            case "write":
                x[0] = expected[0] = step
            case "lend" if device == "CPU":
                lent = [*lent[-1:], x.asnumpy()]
                lent[-1][1] = expected[1] = -step
            case "drop":
                del pairs[at]
        for x, expected in pairs:
            same(-x, -expected)
