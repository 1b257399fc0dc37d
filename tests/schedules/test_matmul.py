"""The CPU's contraction schedule, on every route that an operand can take, against NumPy."""

import itertools
import re

import numpy as np
import pytest
from test_cpu_schedules import BACKEND, backend_for, program_for, run

from tvmops import prims as p
from tvmops.ir import dtypes
from tvmops.ir.machine import ISAS
from tvmops.runtime.cpu import runnable_isas

# Around the edges of tiles, panels, strips and depth blocks.
SIZES = [(2, 2, 2), (5, 7, 3), (6, 8, 16), (7, 9, 17), (13, 33, 24), (49, 15, 25), (100, 530, 41), (31, 1100, 70)]


def whole_numbers(*shapes, dtype=np.float32):
    """Sums of these are exact in any order, so results can be compared for equality."""
    rng = np.random.default_rng(0)
    return [rng.integers(-4, 5, shape).astype(dtype) for shape in shapes]


def check(function, reference, arrays, params=None, backend=BACKEND, schedules=("matmul",)):
    program = program_for(lambda *inputs: [function(*inputs)], arrays, backend)
    assert tuple(unit.scheduled.schedule.name for unit in program.units) == tuple(schedules)
    (got,) = run(program, arrays, params, backend)
    np.testing.assert_array_equal(got, reference(*arrays), f"{[array.shape for array in arrays]} {params}")
    return program


@pytest.mark.parametrize(("transpose_a", "transpose_b", "swapped"), list(itertools.product((0, 1), repeat=3)))
def test_every_layout_of_the_operands(transpose_a, transpose_b, swapped):
    for m, k, n in SIZES:
        check(
            lambda a, b: p.matmul(a, b, transpose_a, transpose_b),
            lambda a, b: (a.T if transpose_a else a) @ (b.T if transpose_b else b),
            whole_numbers((k, m) if transpose_a else (m, k), (n, k) if transpose_b else (k, n)),
            {"swapped": swapped, "packed": 1, "threads": 3, "panel_kib": 32},
        )


@pytest.mark.parametrize("rows", [1, 3, 13])
def test_a_right_operand_that_is_left_in_place(rows):
    for depth, columns in itertools.product((9, 40), (8, 9, 47, 48, 49, 500)):
        params = {"swapped": 0, "packed": 0, "threads": 3, "depth_block": 16, "panel_kib": 8}
        arrays = whole_numbers((rows, depth), (depth, columns))
        program = check(p.matmul, np.matmul, arrays, params, backend_for(l2_bytes=1 << 20))
    assert program.units[0].scheduled.params["packed"] == 0


def test_every_value_of_every_parameter():
    arrays = whole_numbers((75, 300), (300, 61))
    (unit,) = program_for(lambda a, b: [p.matmul(a, b)], arrays).units
    for name, values in unit.scheduled.schedule.space(unit.scheduled.kernel, BACKEND.device.machine).items():
        for value in values:
            check(p.matmul, np.matmul, arrays, {"panel_kib": 64, name: value})


@pytest.mark.parametrize("shapes", [((3, 9, 5), (3, 5, 20)), ((2, 1, 9, 5), (3, 5, 20)), ((9, 5), (4, 5, 20))])
def test_batches_broadcast(shapes):
    check(p.matmul, np.matmul, whole_numbers(*shapes))


@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.int8, np.uint8, np.int32, np.int64])
def test_number_types(dtype):
    for m, k, n in SIZES[3:7]:
        check(p.matmul, np.matmul, whole_numbers((m, k), (k, n), dtype=dtype))


@pytest.mark.parametrize("prefetch", [0, 1])
def test_a_large_product_takes_several_steps_in_a_turn(prefetch):
    for depth in (532, 533, 535):
        program = check(p.matmul, np.matmul, whole_numbers((61, depth), (depth, 75)), {"prefetch": prefetch})
        assert program.units[0].scheduled.launch.variant["steps"] > 1


def test_halves_are_summed_in_float32():
    ones = np.ones((2, 4096), np.float16)  # a float16 sum would stop at 2048
    check(p.matmul, lambda a, b: np.full((2, 2), 4096), [ones, ones.T.copy()])


def test_a_few_long_sums_are_shared_among_threads():
    for m, k, n in [(9, 5000, 17), (100, 2049, 20)]:
        arrays = whole_numbers((m, k), (k, n), (n,))
        program = check(lambda a, b, c: p.matmul(a, b) + c, lambda a, b, c: a @ b + c, arrays, {"threads": 3})
        assert len(program.units[0].scheduled.launch.phases) == 2


def test_the_bits_do_not_depend_on_the_threads():
    rng = np.random.default_rng(0)
    arrays = [rng.standard_normal(shape, np.float32) for shape in ((40, 3000), (3000, 50))]
    program = program_for(lambda a, b: [p.matmul(a, b)], arrays)
    first, *others = (run(program, arrays, {"threads": n})[0] for n in (1, 2, 3))
    assert all(np.array_equal(first, other) for other in others)
    np.testing.assert_allclose(first, arrays[0].astype(np.float64) @ arrays[1], atol=3e-4)


@pytest.mark.parametrize("swapped", [0, 1])
def test_bias_activation_and_residual_are_one_kernel(swapped):
    check(
        lambda x, w, bias, skip: p.maximum(p.matmul(x, w, transpose_b=True) + bias, 0) + skip,
        lambda x, w, bias, skip: np.maximum(x @ w.T + bias, 0) + skip,
        whole_numbers((3, 21, 30), (37, 30), (37,), (21, 37)),
        {"swapped": swapped},
    )


@pytest.mark.parametrize("swapped", [0, 1])
def test_views_of_the_operands_are_not_copied(swapped):
    check(
        lambda a, b: p.matmul(
            p.reshape(p.transpose(a, (1, 0, 2)), (20, 33)), p.strided_slice(b, [range(32, -1, -1), range(1, 60, 3)])
        ),
        lambda a, b: a.transpose(1, 0, 2).reshape(20, 33) @ b[::-1, 1::3],
        whole_numbers((3, 20, 11), (33, 60)),
        {"swapped": swapped},
    )


def test_rows_and_depth_that_both_come_in_several_runs():
    program = check(
        lambda a, w: p.matmul(p.reshape(p.transpose(a, (0, 2, 1, 3)), (7, 5, 48)), w, transpose_b=True),
        lambda a, w: a.transpose(0, 2, 1, 3).reshape(7, 5, 48) @ w.T,
        whole_numbers((7, 3, 5, 16), (100, 48)),
        {"swapped": 1},
    )
    assert program.units[0].scheduled.launch.variant["batch"] == 0


def test_views_whose_digits_do_not_line_up():
    check(
        lambda a, b: p.matmul(p.reshape(p.transpose(a, (1, 0)), (4, 15)), b),
        lambda a, b: a.T.reshape(4, 15) @ b,
        whole_numbers((10, 6), (15, 9)),
    )
    check(
        lambda a, b, c: p.reshape(p.matmul(a, b), (4, 6)) + c,
        lambda a, b, c: (a @ b).reshape(4, 6) + c,
        whole_numbers((6, 5), (5, 4), (6,)),
    )


def test_operands_that_are_constant_along_the_sum():
    check(
        lambda a: p.matmul(p.broadcast(a, (7, 11)), p.constant(2, dtypes.float32, (11, 9))),
        lambda a: np.broadcast_to(a * 22, (7, 9)),
        whole_numbers((7, 1)),
    )


@pytest.mark.parametrize(("m", "k", "n"), [(1, 40, 30), (30, 40, 1), (1, 40, 1), (9, 1, 9), (4, 0, 3), (0, 4, 3)])
def test_products_with_nothing_to_tile(m, k, n):
    arrays = whole_numbers((m, k), (k, n))
    (got,) = run(program_for(lambda a, b: [p.matmul(a, b)], arrays), arrays)
    np.testing.assert_array_equal(got, arrays[0] @ arrays[1], strict=True)


@pytest.mark.parametrize("transpose_b", [False, True])
def test_many_rows_times_a_few_columns(transpose_b):
    backend = backend_for(l2_bytes=1 << 20)
    for m, k, n in [(32, 64, 1), (33, 65, 1), (1031, 79, 2), (61, 127, 3), (45, 4099, 3), (130, 500, 5)]:
        check(
            lambda a, b, c: p.matmul(a, b, transpose_b=transpose_b) + c,
            lambda a, b, c: a @ (b.T if transpose_b else b) + c,
            whole_numbers((m, k), (n, k) if transpose_b else (k, n), (m, n)),
            {"threads": 3},
            backend,
            ["inner_products"],
        )


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_batches_of_a_few_rows_times_a_transposed_weight(dtype, vector_bytes):
    isa = runnable_isas()[-1]._replace(vector_bytes=vector_bytes, vector_registers=32)
    x, w = whole_numbers((2, 3, 301), (2, 37, 301), dtype=dtype)
    x[1, 2, 290], w[0, 36, 299] = np.inf, np.nan  # where the last vector overlaps the one before
    with np.errstate(invalid="ignore"):
        check(
            lambda x, w: p.matmul(x, w, transpose_b=True),
            lambda x, w: (x[:, :, None] * w[:, None]).sum(3),
            [x, w],
            backend=backend_for(isa, l2_bytes=1 << 20),
            schedules=["inner_products"],
        )


def test_many_short_rows_times_a_tiny_matrix_are_pointwise_work():
    arrays = whole_numbers((2051, 3), (3, 4), (4,))
    check(lambda a, b, c: p.matmul(a, b) + c, lambda a, b, c: a @ b + c, arrays, schedules=("pointwise",))


def test_long_rows_of_short_sums_need_no_tile():
    arrays = whole_numbers((19, 3), (3, 131), (131,))
    check(lambda a, b, c: p.matmul(a, b) + c, lambda a, b, c: a @ b + c, arrays, schedules=("short_column",))


def test_an_infinity_stays_in_its_row_and_column():
    a, b = (np.abs(array) + 1 for array in whole_numbers((7, 9), (9, 17)))
    a[6, 8] = b[8, 16] = np.inf
    with np.errstate(invalid="ignore"):
        check(p.matmul, lambda a, b: (a[:, :, None] * b).sum(1), [a, b])


@pytest.mark.parametrize("isa", runnable_isas(), ids=lambda isa: isa.name)
def test_every_instruction_set(isa):
    backend, arrays = backend_for(isa), whole_numbers((29, 45), (77, 45))
    check(lambda a, b: p.matmul(a, b, transpose_b=True), lambda a, b: a @ b.T, arrays, backend=backend)


@pytest.mark.parametrize("vector_bytes", [16, 64])
def test_the_tiles_of_processors_with_32_registers(vector_bytes):
    # LLVM splits or spills what this processor cannot hold, so the loops are those of NEON and AVX-512.
    backend = backend_for(runnable_isas()[-1]._replace(vector_bytes=vector_bytes, vector_registers=32))
    for m, k, n in SIZES[3:]:
        arrays = whole_numbers((m, k), (n, k))
        check(lambda a, b: p.matmul(a, b, transpose_b=True), lambda a, b: a @ b.T, arrays, {"swapped": 1}, backend)


@pytest.mark.compiles
@pytest.mark.parametrize(("name", "instruction"), [("avx512", r"vfmadd\w+ps.*zmm"), ("neon", r"fmla\s.*\.4s")])
def test_other_processors_get_their_own_vectors(name, instruction):
    backend = backend_for(ISAS[name])
    (unit,) = program_for(lambda a, b: [p.matmul(a, b)], whole_numbers((29, 45), (45, 77)), backend).units
    assembly = backend.emitted(unit.scheduled).build().inspect_source("asm")
    assert len(re.findall(instruction, assembly)) >= 24
