"""The op table, built for each instruction set that this processor can run; and every schedule for the rest."""

import pytest

from tests.op_table import ROWS
from tests.op_table.run import check
from tests.schedules.frozen_graphs import EVERY_FROZEN_SHAPE, every_frozen_kernel, frozen_program
from tvmops import nn, ops, prims
from tvmops.compiler import targets
from tvmops.compiler.cpu import CpuBackend
from tvmops.compiler.pipeline import program_of
from tvmops.frontend.calls.signature import call_argument
from tvmops.frontend.calls.stand_ins import traced
from tvmops.frontend.tracing.trace import Trace
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.ir.machine import ISAS
from tvmops.runtime import cache, cpu

OLDER = [isa.name for isa in cpu.runnable_isas()[1:] if isa.name != "sse2"]  # the best is what all other tests use


def sampled(rows, step):
    return [
        pytest.param(row, id=row.name, marks=() if at % step == 0 else pytest.mark.slow) for at, row in enumerate(rows)
    ]


@pytest.fixture
def use_isa(monkeypatch):
    def use(name):
        backend = CpuBackend(cpu.CpuDevice(cpu.host_cpu()._replace(isa=ISAS[name], l2_bytes=1 << 19, l3_bytes=1 << 24)))
        monkeypatch.setitem(targets.TARGETS, "CPU", lambda device_id, threads: backend)
        targets.backend_for.cache_clear()
        cache.forget_plans()

    yield use
    monkeypatch.undo()
    targets.backend_for.cache_clear()
    cache.forget_plans()


@pytest.mark.parametrize("row", sampled(ROWS, 16))
@pytest.mark.parametrize("isa", OLDER)
def test_op_table(use_isa, isa, row):
    use_isa(isa)
    for dtype in {row.dtypes[0], *({"float16"} & set(row.dtypes))}:
        check(row, row.name, row.samples[0], dtype)


def every_kind_of_kernel(x):
    small, indices = x[:9, :40], ops.zeros(9, "int64")
    return (
        *(ops.softmax(part, axis) for part in (x, x[:, :20], x[:20]) for axis in (0, 1)),
        *(ops.tanh(x.T), x.sum(), ops.sin(x[0, 0]), ops.pad(x[:, :20], (1, 1, 1, 1)), x @ x[:, :70]),
        *(ops.tile(x, (20, 1)).sum(1), x.reshape(-1, 3) * x[0, :3]),
        nn.MultiheadAttention(40, 2)(small, small, small, need_weights=False),
        ops.conv2d(x.reshape(1, 4, 300, 300), x[:4, :9].reshape(4, 1, 3, 3), groups=4),
        *(ops.cumsum(small, 1), ops.sort(small)[0], ops.unsorted_segment_sum(small, indices, 2)),
    )


def sums_of_prefixes():
    x, length = prims.placeholder((600, 600), dtypes.float32), prims.placeholder((), dtypes.int64)
    terms = prims.limited(prims.prefix([length], x.shape, (1,)), x, prims.constant(0, x.dtype))
    return Graph((x, length), (prims.reduce_sum(terms, [1]),))


@pytest.mark.compiles
@pytest.mark.parametrize("isa", ["neon", pytest.param("avx512", marks=pytest.mark.slow)])
def test_every_schedule_compiles(use_isa, isa):
    x = ops.ones((600, 600))
    use_isa(isa)
    trace = Trace()
    with traced(trace, every_kind_of_kernel, [x], {}, call_argument) as (finished, _):
        units = program_of(finished.graph, trace.backend, False).units
    units += frozen_program(every_frozen_kernel, EVERY_FROZEN_SHAPE, trace.backend).units
    units += program_of(sums_of_prefixes(), trace.backend, True).units
    kernels = {unit.scheduled.schedule: unit.scheduled for unit in units}
    assert {schedule.name for schedule in kernels} == {schedule.name for schedule in trace.backend.schedules}
    for scheduled in kernels.values():
        assert trace.backend.build(scheduled)[18] == {"avx512": 62, "neon": 183}[isa]  # the ELF header's machine
