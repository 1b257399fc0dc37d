"""Jobs of two ranks, under a real `mpiexec`."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tvmops
from tests.processes import PRELUDE
from tvmops import Tensor, ops

pytest.importorskip("mpi4py")
JOINED = """
from numpy.testing import assert_allclose
from tvmops import communication

communication.init()
rank = communication.get_rank()
assert communication.get_group_size() == 2
"""


def job(program):
    launcher = shutil.which("mpiexec", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    command = [launcher, "-n", "2", sys.executable, "-c", PRELUDE + JOINED + textwrap.dedent(program)]
    root = Path(__file__).parents[2]
    return subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=600, stdin=subprocess.DEVNULL)


def succeeds(program):
    ended = job(textwrap.dedent(program) + "print('done')")
    assert (ended.returncode, ended.stdout.count("done")) == (0, 2), ended.stderr


def test_collectives_and_their_gradients():
    succeeds("""
        both = np.float32([[1, 2, 3, 4], [8, 7, 6, 0.5]])
        x, seeds = Tensor(both[rank]), both[::-1] * 2
        cases = [
            (ops.AllReduce(), both.sum(0), seeds[rank], seeds.sum(0)),
            (ops.AllReduce(ops.ReduceOp.MAX), both.max(0), seeds[rank], seeds.sum(0) * (both.argmax(0) == rank)),
            (ops.AllReduce(ops.ReduceOp.PROD), both.prod(0), seeds[rank], seeds.sum(0) * both[1 - rank]),
            (ops.AllGather(), both.ravel(), seeds.ravel() * (rank + 1), seeds[rank] * 3),
            (ops.ReduceScatter(), both.sum(0).reshape(2, 2)[rank], seeds[rank, :2], seeds[:, :2].ravel()),
            (lambda x: ops.Broadcast(1)((x,))[0], both[1], seeds[rank], seeds.sum(0) * rank),
        ]
        for function, value, seed, gradient in cases:
            assert_allclose(function(x), value)
            found = tvmops.jit(tvmops.grad(lambda x: (function(x) * Tensor(seed)).sum()))(x)
            assert_allclose(found, gradient)
        assert ops.AllReduce(ops.ReduceOp.MIN)(x.half() > 2).tolist() == [False, False, True, False]
        ops.Barrier()()
        communication.create_group("own", [rank])
        assert_allclose(ops.AllReduce(group="own")(x), both[rank])
        assert "host step: AllReduce" in str(tvmops.explain(lambda x: ops.AllReduce()(x * 2), x))
    """)


def test_two_ranks_on_half_batches_give_one_ranks_weights():
    succeeds("""
        from tests.train.problems import data
        from tvmops import ParallelMode, amp, train

        def trained(norm, seed, batches, **settings):
            tvmops.set_seed(seed)
            layers = nn.Dense(3, 800), norm(800), nn.Dense(800, 800), nn.Tanh(), nn.Dense(800, 1)  # several buckets
            net = nn.SequentialCell(*layers)
            model = train.Model(net, nn.MSELoss(), nn.Momentum(net.trainable_params(), 1e-3, 0.9), **settings)
            tvmops.set_seed(5)
            model.train(2, batches)
            return list(net.get_parameters())

        alone = trained(nn.BatchNorm1d, 0, data(8, shuffle=True))
        tvmops.set_auto_parallel_context(parallel_mode=ParallelMode.DATA_PARALLEL, gradients_mean=True)
        for manager in None, amp.FixedLossScaleManager():
            halves = data(4, shuffle=True, num_shards=2, shard_id=rank)
            for found, wanted in zip(trained(nn.SyncBatchNorm, rank, halves, loss_scale_manager=manager), alone):
                assert_allclose(found, wanted, 1e-4, 1e-6)
        net = nn.SequentialCell([nn.Dense(800, 800) for _ in range(3)])
        step = nn.TrainOneStepCell(nn.WithLossCell(net, nn.MSELoss()), nn.SGD(net.trainable_params()))
        plan = str(tvmops.explain(step, ops.ones((8, 800)), ops.ones((8, 800))))
        assert plan.index("host step") < plan.rindex("matmul:")  # a bucket leaves before the backward pass ends
        assert nn.DistributedGradReducer([], mean=False)((Tensor(rank + 1.0),))[0] == 3
    """)


@pytest.mark.parametrize(
    ("end", "message"), [("1 / 0", "ZeroDivisionError"), ("raise SystemExit", "rank 1 has ended, while rank 0 waits")]
)
def test_a_rank_that_ends_early_ends_the_job(end, message):
    ended = job(f"""
        if rank:
            {end}
        ops.AllReduce()(Tensor(1.0))
    """)
    assert ended.returncode and message in ended.stderr


def test_refusals():
    with pytest.raises(ValueError, match="tvmops only splits batches"):
        tvmops.set_auto_parallel_context(parallel_mode=tvmops.ParallelMode.SEMI_AUTO_PARALLEL)
    with pytest.raises(RuntimeError, match=r"AllReduce: .*communication\.init"):
        ops.AllReduce()(Tensor(1.0))
