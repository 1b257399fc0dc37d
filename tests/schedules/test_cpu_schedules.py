"""Every CPU schedule, under each value of each parameter, on lengths around the edges of vectors, against NumPy."""

import ctypes
import mmap
import re

import numpy as np
import pytest

import tvmops
from tvmops import ops
from tvmops import prims as p
from tvmops.compiler import pipeline
from tvmops.compiler.cpu import CpuBackend
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.ir.machine import ISAS
from tvmops.runtime import storage
from tvmops.runtime.cpu import CpuDevice, host_cpu, runnable_isas

EDGES = (8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127)
SHORT_ROWS = [(67, 64), (67, 128), (2, 3), (301, 8), (301, 10), (301, 23), *zip(EDGES[::-1], EDGES)]
GUARD_BYTE = 0xA5


def backend_for(isa=None, **changes):
    # Tiny caches let small tensors reach the streaming code; three threads never divide the work evenly.
    machine = host_cpu(3)._replace(**{"l2_bytes": 1024, **changes})
    return CpuBackend(CpuDevice(machine._replace(isa=isa or machine.isa)))


BACKEND = backend_for()


def program_for(function, arrays, backend=BACKEND):
    inputs = tuple(p.placeholder(array.shape, dtypes.as_dtype(array.dtype)) for array in arrays)
    return pipeline.program_of(Graph(inputs, tuple(function(*inputs))), backend, True)


def run(program, arrays, params=None, backend=BACKEND, misalign=0):
    """The outputs, having checked that nothing was written before or after them or past the scratch space."""
    units = [unit._replace(scheduled=backend.schedule(unit.lowered.kernel, params)) for unit in program.units]
    plan = pipeline.link(program._replace(units=units), backend)
    sizes = [plan.workspace_bytes, *(output.nbytes for output in plan.outputs)]
    blocks = [np.full(size + 512, GUARD_BYTE, np.uint8) for size in sizes]
    starts = [-block.ctypes.data % storage.ALIGNMENT + 128 + (misalign if i else 0) for i, block in enumerate(blocks)]
    workspace, *outputs = (block.ctypes.data + start for block, start in zip(blocks, starts))
    addresses = (workspace, *(array.ctypes.data for array in arrays), *outputs)
    assert plan.executable.launch(plan.executable.handle, *addresses) == 0
    for block, start, size in zip(blocks, starts, sizes):
        assert (block[:start] == GUARD_BYTE).all() and (block[start + size :] == GUARD_BYTE).all()
    return [
        block[start : start + kind.nbytes].view(dtypes.to_numpy(kind.dtype)).reshape(kind.shape)
        for block, start, kind in zip(blocks[1:], starts[1:], plan.outputs)
    ]


def normal(*shapes, dtype=np.float32):
    generator = np.random.default_rng(0)
    return [generator.standard_normal(shape).astype(dtype) for shape in shapes]


def softmax(axes):
    """Three passes, a kept value, and results of both sizes."""

    def function(x):
        top = p.reduce_max(x, axes)
        powers = p.exp(x - top)
        total = p.reduce_sum(powers, axes)
        return powers * (1 / total), p.log(total) + top

    def reference(x):
        total = np.exp(x).sum(axes, keepdims=True)
        return np.exp(x) / total, np.log(total)

    return function, reference


AFFINE = (lambda x, y: (x * y + 1, x < y)), (lambda x, y: (x * y + 1, x < y))
TRANSPOSED = (lambda x, y: (p.transpose(x, (1, 0)) - y,)), (lambda x, y: (x.T - y,))
FRAMED = (
    (lambda x: (p.pad(x + 1, [(0, 0, 0), (1, 1, 0), (2, 1, 0)]),)),
    (lambda x: (np.pad(x + 1, [(0, 0), (1, 1), (2, 1)]),)),
)

# The schedule, a program, and its inputs' shapes; the first shapes allow every parameter.
CASES = {
    "pointwise": ("pointwise", AFFINE, [[(7, n), (n,)] for n in (1056, 1031, *EDGES)]),
    "flat": ("pointwise", AFFINE, [[(n,), (n,)] for n in (40001, 2, 3, 7, *EDGES)]),
    "records": ("pointwise", AFFINE, [[(n, 3), (3,)] for n in (4001, 1024, 1031)]),
    "flat_rows": ("flat_rows", AFFINE, [[(22003, 3), (3,)], [(7, 1999, 5), (7, 1999, 1)], [(6007, 11), (11,)]]),
    "padded": ("padded", FRAMED, [[(70, 5, n)] for n in (30, 5, 6, 13, 14, 125)]),
    "transpose": ("transpose", TRANSPOSED, [[(n, m), (m, n)] for n, m in [(288, 70), *zip(EDGES, EDGES[::-1])]]),
    "row": ("row", softmax((1,)), [[(13, n)] for n in (1056, 1031, 129, 159, 160, 2047, 2049, 4100)]),
    "short_row": ("short_row", softmax((1,)), [[shape] for shape in SHORT_ROWS]),
    "lines": ("row", softmax((0, 2)), [[(17, 13, n)] for n in (128, 8, 9, 33)]),
    "short_lines": ("short_row", softmax((0, 2)), [[(3, 13, n)] for n in (40, 8, 9, 33)]),
    "full": ("full", softmax((1,)), [[(2, 40001)], [(1, 8193)], *([(1, n)] for n in (2, *EDGES))]),
    "column": ("column", softmax((1,)), [[(2, 131, n)] for n in (1056, 2, *EDGES)]),
    "short_column": ("short_column", softmax((1,)), [[(3, m, n)] for m, n in [(5, 1056), *zip(EDGES[::-1], EDGES)]]),
    "abreast": ("short_column", softmax((1,)), [[(150, 11, 45)], [(50, 11, 131)], [(40, 31, 9, 7)]]),
    "narrow_column": ("column", softmax((0, 2)), [[(15, 2, 131, 21)], [(7, 3, 200, 17)]]),
    "window": ("short_column", softmax((0, 2)), [[(3, 5, 2, n)] for n in (136, 9, 33)]),
    "fallback": ("fallback", AFFINE, [[(), ()]]),
}
# These share their loops with a case above, so each parameter's own code is already covered.
SECONDARY = ("flat", "records", "lines", "short_lines", "window", "abreast", "narrow_column")


def check(name, shapes, params=None, backend=BACKEND, dtype=np.float32, misalign=0):
    schedule, (function, reference), _ = CASES[name]
    arrays = [np.asarray(array) for array in normal(*shapes, dtype=dtype)]
    program = program_for(function, arrays, backend)
    assert [unit.scheduled.schedule.name for unit in program.units] == [schedule], shapes
    tolerance = {np.float16: 2e-2, np.float32: 1e-5, np.float64: 1e-12}[dtype]
    expected = reference(*(array.astype(np.float64) for array in arrays))
    for got, wanted in zip(run(program, arrays, params, backend, misalign), expected, strict=True):
        np.testing.assert_allclose(got, wanted, tolerance, tolerance / 10, err_msg=f"{shapes} {params}")


def settings_of(name):
    """The defaults, then one parameter changed at a time."""
    _, (function, _), (shapes, *_) = CASES[name]
    ((*_, scheduled),) = program_for(function, [np.asarray(array) for array in normal(*shapes)]).units
    space = scheduled.schedule.space(scheduled.kernel, BACKEND.device.machine)
    assert space.keys() == scheduled.params.keys()
    return [{}] + [{key: value} for key, values in space.items() for value in values if value != scheduled.params[key]]


@pytest.mark.parametrize("name", [pytest.param(name, marks=[pytest.mark.slow] * (name in SECONDARY)) for name in CASES])
def test_each_value_of_each_parameter(name):
    for params in settings_of(name):
        for shapes in CASES[name][2]:
            check(name, shapes, params)


@pytest.mark.parametrize("name", CASES)
def test_threads_streaming_and_prefetch_together_on_misaligned_outputs(name):
    for shapes in CASES[name][2]:
        for misalign in (0, 4):
            check(name, shapes, {"threads": 3, "stream": 1, "prefetch": 1}, misalign=misalign)


def test_the_cases_reach_their_schedules_and_both_ways_of_streaming():
    ours = {schedule.name for schedule in BACKEND.schedules} & {case[0] for case in CASES.values()}
    assert ours == {
        "pointwise",
        "flat_rows",
        "padded",
        "transpose",
        "row",
        "short_row",
        "full",
        "column",
        "short_column",
        "fallback",
    }
    for shapes, way in zip(CASES["row"][2], ("streamed", "peeled")):
        (unit,) = program_for(CASES["row"][1][0], normal(*shapes)).units
        assert BACKEND.schedule(unit.lowered.kernel, {"stream": 1}).launch.variant[way]


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize("name", ["pointwise", "transpose", "row", "short_row", "column", "short_column"])
def test_other_widths(name, dtype):
    for shapes in CASES[name][2]:
        check(name, shapes, {"stream": 1}, dtype=dtype)


@pytest.mark.parametrize("isa", runnable_isas()[1:2], ids=lambda isa: isa.name)
@pytest.mark.parametrize("name", ["pointwise", "transpose", "row", "short_row", "column", "short_column"])
def test_the_next_older_instruction_set(name, isa):
    backend = backend_for(isa)
    for shapes in CASES[name][2]:
        check(name, shapes, {"stream": 1}, backend)


@pytest.mark.compiles
@pytest.mark.parametrize("isa", ["avx512", "neon"])
@pytest.mark.parametrize("name", ["records", "flat_rows", "transpose", "row", "short_row", "short_column"])
def test_code_is_generated_for_processors_that_may_be_absent(name, isa):
    _, (function, _), all_shapes = CASES[name]
    backend = backend_for(ISAS[isa])
    (unit,) = program_for(function, normal(*all_shapes[1]), backend).units
    binary = backend.build(backend.schedule(unit.lowered.kernel, {"stream": 1, "prefetch": 1}))
    assert binary[:4] == b"\x7fELF" and binary[18] == {"avx512": 62, "neon": 183}[isa]


@pytest.mark.parametrize(
    ("shape", "axis"), [((101, 101), 1), ((171, 171), 1), ((101, 21), 0), ((171, 171), 0), ((21, 171), 0)]
)
def test_a_nan_at_any_position_reaches_its_extreme_and_no_other(shape, axis):
    (x,) = normal(shape)
    diagonal = np.arange(min(shape))
    program = program_for(lambda x: (p.reduce_max(x, (axis,)), p.reduce_min(x, (axis,))), [x])
    for parity in (0, 1):
        y = x.copy()
        y[diagonal[parity::2], diagonal[parity::2]] = np.nan
        for got, wanted in zip(run(program, [y]), (y.max(axis, keepdims=True), y.min(axis, keepdims=True))):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.int64])
@pytest.mark.parametrize("axis", [0, 1])
def test_short_reductions_of_integers_and_bools(dtype, axis):
    x = (np.abs(normal((29, 19))[0]) // 1.9).astype(dtype)

    def function(x):
        top = p.reduce_max(x, (axis,))
        return top, p.equal(x, top)

    top, picked = run(program_for(function, [x]), [x])
    np.testing.assert_array_equal(top, x.max(axis, keepdims=True))
    np.testing.assert_array_equal(picked, x == top)


@pytest.mark.parametrize(("width", "dtype"), [*((width, np.float32) for width in range(2, 8)), (5, np.float64)])
def test_records_of_each_width(width, dtype):
    x, y = normal((1031, width), (width,), dtype=dtype)
    program = program_for(lambda x, y: (x * y,), [x, y])
    assert program.units[0].scheduled.kernel.find("record")
    np.testing.assert_array_equal(run(program, [x, y])[0], x * y)


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32])
def test_masked_loads_stay_off_the_pages_on_either_side(dtype):
    pages = np.frombuffer(mmap.mmap(-1, 3 * mmap.PAGESIZE), dtype).reshape(3, -1)
    for page in pages[::2]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), mmap.PAGESIZE, 0) == 0
    pages[1] = np.arange(pages.shape[1]) % 100
    for length in (2, 7, 9, 33):
        for x in (pages[1, :length], pages[1, -length:]):
            for isa in runnable_isas()[:2]:
                backend = backend_for(isa)
                program = program_for(lambda x: (p.pad(x, [(11, 11, 0)]) + 1, x + 1), [x], backend)
                padded, plain = run(program, [x], backend=backend)
                np.testing.assert_array_equal(padded, np.pad(x, 11) + 1)
                np.testing.assert_array_equal(plain, x + 1)


@pytest.mark.parametrize("columns", [9, 21, 64, 131])
def test_an_update_in_place_touches_each_element_once(columns):
    x, row = normal((300, columns), (columns,))
    target = tvmops.Parameter(tvmops.Tensor(x), name="target")
    tvmops.jit(lambda row: ops.AssignAdd()(target, row))(tvmops.Tensor(row))
    tvmops.jit(lambda: ops.AssignAdd()(target, target.sum(1, keepdims=True)))()
    np.testing.assert_allclose(target.asnumpy(), x + row + (x + row).sum(1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("columns", [21, 1031])
def test_equal_rows_give_equal_bits_wherever_they_lie(columns):
    x = np.tile(normal((1, columns))[0], (19, 1))

    def function(x):
        scaled = x * 3
        return scaled, p.reduce_sum(scaled, (1,))

    _, sums = run(program_for(function, [x]), [x], {"stream": 1})
    assert len(np.unique(sums)) == 1


@pytest.mark.parametrize("params", [{}, {"rows": 1}, {"rows": 2, "unroll": 4}, {"rows": 8, "unroll": 1, "prefetch": 1}])
def test_bundles_of_rows(params):
    backend = backend_for(l3_bytes=64)
    for shape in [(2, 129), (3, 160), (4, 1023), (13, 1025), (17, 2100)]:
        x, y = normal(shape, shape[1:])
        program = program_for(lambda x, y: (p.reduce_sum(x * y, (1,)), p.reduce_max(x, (1,))), [x, y], backend)
        assert [unit.scheduled.schedule.name for unit in program.units] == ["row_bundle"]
        sums, tops = run(program, [x, y], params, backend)
        np.testing.assert_allclose(sums[:, 0], x.astype(np.float64) @ y, atol=1e-4)
        np.testing.assert_array_equal(tops[:, 0], x.max(1))


@pytest.mark.parametrize(("shape", "axes"), [((70, 27, 9), (0, 2)), ((5, 3, 7, 9, 4, 33), (0, 2, 5))])
def test_bundles_of_rows_in_short_lines(shape, axes):
    (x,) = normal(shape)
    program = program_for(lambda x: (p.reduce_sum(x, axes), p.reduce_max(x, axes)), [x])
    assert [unit.scheduled.schedule.name for unit in program.units] == ["row_bundle"]
    sums, tops = run(program, [x])
    np.testing.assert_allclose(sums, x.sum(axes, np.float64, keepdims=True), atol=1e-4)
    np.testing.assert_array_equal(tops, x.max(axes, keepdims=True))


@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float64])
def test_flat_rows_repeat_conditions_and_values_of_any_type(dtype):
    x, per_row, per_column = ((9 * array).astype(dtype) for array in normal((13109, 5), (13109, 1), (5,)))
    program = program_for(
        lambda x, a, b: (p.select(a > 0, x, b), p.select(b > 0, x, a), p.broadcast(a > 1, x.shape)),
        [x, per_row, per_column],
    )
    assert {unit.scheduled.schedule.name for unit in program.units} == {"flat_rows"}
    expected = np.where(per_row > 0, x, per_column), np.where(per_column > 0, x, per_row), np.tile(per_row > 1, 5)
    for got, wanted in zip(run(program, [x, per_row, per_column], {"stream": 1}), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)


def long_chain(x, y):
    for _ in range(8):
        x = (x * x * 0.125 - y) * 0.25
    return x


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_vectors_that_go_down_a_long_chain_in_step_keep_their_bits(dtype):
    x, y = normal((1031,), (1031,), dtype=dtype)
    program = program_for(lambda x, y: (long_chain(x, y),), [x, y])
    assert program.units[0].scheduled.params["unroll"] == 8
    np.testing.assert_array_equal(run(program, [x, y])[0], long_chain(x, y))


@pytest.mark.compiles
@pytest.mark.parametrize("isa", ["avx512", "avx2", "sse2", "neon"])
def test_the_vectors_of_a_long_chain_take_turns(isa):
    backend = backend_for(ISAS[isa])
    (unit,) = program_for(lambda x, y: (long_chain(x, y),), normal((1031,), (1031,)), backend).units
    arithmetic = re.findall(r"\t[vf]?(mul|sub)(?:ps)?\t|(APP)\n", backend.assembly(unit.scheduled))
    order = "".join(name[:1] or "|" for name, _ in arithmetic)
    assert sum(stretch.count("s") == 8 for stretch in order.split("|")) >= 3


def test_short_axes_inside_a_long_one_become_records():
    (x,) = normal((1031, 3, 3))
    for function in (lambda x: (p.transpose(x, (0, 2, 1)) + 1,), softmax((1,))[0]):
        (unit,) = program_for(function, [x]).units
        assert [loop.extent for loop in unit.scheduled.kernel.loops] == [1031] and unit.scheduled.kernel.find("record")


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= 16)) for seed in range(300)])
def test_random_mixes_of_short_and_long_axes(seed):
    generator = np.random.default_rng(seed)
    rank = generator.integers(2, 5)
    shape = generator.integers(2, generator.choice([4, 8, 14]), rank)
    shape[generator.integers(rank - 1)] = 2500 // shape[1:].prod() + generator.integers(9, 300)
    order = tuple(map(int, generator.permutation(rank) if generator.random() < 0.3 else range(rank)))
    axes = tuple(axis for axis in range(rank) if generator.random() < 0.4)
    x, y = normal(shape[np.argsort(order)], np.where(generator.random(rank) < 0.4, 1, shape))
    function, reference = softmax(axes)
    program = program_for(lambda x, y: function(p.transpose(x, order) + y), [x, y])
    expected = reference(x.transpose(order).astype(np.float64) + y)
    for got, wanted in zip(run(program, [x, y], {"stream": seed % 2}), expected):
        np.testing.assert_allclose(got, wanted, 1e-5, 1e-6)
