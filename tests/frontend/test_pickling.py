import functools
import gzip
import inspect
import pickle
import sys
from pathlib import Path

import cloudpickle
import ml_dtypes
import numpy as np
import pytest

import tvmops
from tests import processes
from tvmops import Tensor, nn, ops
from tvmops.frontend.tensors import tree
from tvmops.runtime import cpu

A = np.arange(8, dtype=np.float32).reshape(2, 4) / 8


@tvmops.jit
def doubled(x):
    return x * 2


def calls():
    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.dense, self.total = nn.Dense(4, 4), ops.ReduceSum(keep_dims=True)

        @tvmops.jit
        def method(self, x):
            return self.dense(x)

        def construct(self, x):
            return self.total(self.method(x), 1)

    x, net, trained = Tensor(A), Net(), nn.Dense(4, 4)
    step = nn.TrainOneStepCell(nn.WithLossCell(trained, nn.MSELoss()), nn.Adam(trained.trainable_params(), 0.1))
    return [
        (net, x),
        (net.method, x),
        (tvmops.jit(net), x),
        (tvmops.jit(lambda a: np.exp(a) + A), A),
        (tvmops.grad(net, None, net.trainable_params()), x),
        (tvmops.vmap(ops.exp), x),
        (lambda x: (step(x, x), step(x, x)), x),  # the second loss depends on the optimiser's moments
        (ops.Softmax(0), x),
        (x.sum,),
        (Tensor.__add__, x, x),
        (Tensor.astype, Tensor(A, tvmops.bfloat16), tvmops.float32),
    ]


def test_what_has_run_runs_alike_in_another_process(tmp_path, graph_mode):
    made = calls()
    for function, *args in made * 2:
        function(*args)
    (tmp_path / "calls").write_bytes(cloudpickle.dumps(made))
    program = """
        import pickle, sys
        tvmops.set_context(mode=tvmops.GRAPH_MODE)
        print([function(*args) for function, *args in pickle.load(open(sys.argv[1], "rb"))])
    """
    assert processes.run(program, tmp_path / "calls") == str([function(*args) for function, *args in made])


def test_ops_and_methods_go_by_name():
    members = [*(getattr(ops, name) for name in ops.__all__), *vars(Tensor).values()]
    for member in members:
        if inspect.isclass(member) or hasattr(member, "is_op"):
            assert pickle.loads(pickle.dumps(member)) is member


def test_a_jitted_function_goes_by_name_when_a_plain_one_would():
    assert pickle.loads(pickle.dumps(doubled)) is doubled
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        twin = pickle.loads(cloudpickle.dumps(doubled))
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])
    assert twin is not doubled and twin(Tensor(2.0)).item() == 4


@pytest.mark.parametrize(("share", "threads"), [("2", 2), ("3,1", 3), ("64", 8), ("0", 8), ("many", 8), ("", 8)])
def test_a_worker_keeps_to_its_share_of_the_cores(share, threads, monkeypatch):
    monkeypatch.setattr(cpu, "usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    monkeypatch.delenv("TVMOPS_NUM_THREADS", raising=False)
    assert cpu.host_cpu().threads == threads
    monkeypatch.setenv("TVMOPS_NUM_THREADS", "5")
    assert cpu.host_cpu().threads == 5


@pytest.mark.compiles
def test_dask_workers_share_the_cache_and_the_cores(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    for name in "OMP_NUM_THREADS", "TVMOPS_NUM_THREADS":
        monkeypatch.delenv(name, raising=False)
    program = """
        from examples.dask_blocks import Client, da, distance_to_greenwich, local_cluster

        def state():
            from tvmops.compiler.targets import current_backend

            return *map(bool, tvmops.cache.stats()), current_backend().device.machine.threads

        places = np.random.default_rng(0).uniform(-90, 90, (2, 4000))
        blocks = [da.from_array(values, 1000) for values in places]
        expected = distance_to_greenwich.__wrapped__(*places)
        with local_cluster(2) as cluster, Client(cluster) as client:
            workers = sorted(client.nthreads())
            for offset, worker in enumerate(workers, 2):  # Dask would not run the same task twice
                function = tvmops.jit(lambda *block: distance_to_greenwich(*block) + offset)
                distances = da.map_blocks(function, *blocks, meta=np.empty(0))
                result = client.compute(distances, workers=worker, sync=True)
                np.testing.assert_allclose(result, expected + offset, rtol=1e-12)
            print([state for _, state in sorted(client.run(state).items())])
    """
    assert processes.run(program, TVMOPS_CACHE_DIR=tmp_path) == "[(True, False, 1), (False, True, 1)]"


def test_pickles_of_release_0_1_open_and_run_alike(request):
    """The fixture stands for users' files, and is never written again."""
    # NumPy 1 writes a pickle's flags into its one bfloat16 dtype, which ml_dtypes then no longer recognises.
    bfloat16 = np.dtype(ml_dtypes.bfloat16)
    request.addfinalizer(functools.partial(bfloat16.__setstate__, bfloat16.__reduce__()[2]))
    stored = pickle.loads(gzip.decompress((Path(__file__).parent / "release_0_1.pickle.gz").read_bytes()))
    for call, expected in stored["calls"]:
        function, args = pickle.loads(call)
        for result, wanted in zip(tree.leaves(function(*args), Tensor), expected, strict=True):
            np.testing.assert_allclose(result.asnumpy(), wanted, 1e-5, 1e-6, err_msg=repr(function))
    assert sum(isinstance(each, nn.Cell) for each in stored["others"]) > 80
