"""Judges a program.

Each step is compared with NumPy on the values that it really got, so errors do not add up. The graph modes must then
give PyNative mode's bits. Only a step that may reorder a sum is allowed to differ a little: its result is returned
too, and PyNative mode is run on from that.
"""

import contextlib

import ml_dtypes
import numpy as np

import tvmops
from tests.fuzz.hazards import against_a_wall, fresh_plans
from tests.modes import MODES, Wrapped
from tests.op_table.row import FLOATS
from tests.op_table.run import widened
from tvmops import Tensor
from tvmops.frontend.tensors import tree

_ULPS = 4
_REORDERED_ULPS = 40


def is_float(array):
    return array.dtype.name in FLOATS


def assert_same_bits(actual, expected, what):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    np.testing.assert_array_equal(widened(actual), widened(expected), what)
    if is_float(actual):  # the sign of a NaN means nothing
        zeros = widened(actual) == 0
        np.testing.assert_array_equal(np.signbit(widened(actual)[zeros]), np.signbit(widened(expected)[zeros]), what)


def assert_near(step, given, actual, wanted, ulps):
    wanted = np.asarray(wanted)
    assert actual.shape == wanted.shape, step.label
    if not is_float(actual):
        np.testing.assert_array_equal(actual, wanted.astype(actual.dtype), step.label)
        return
    limits, rounded = ml_dtypes.finfo(actual.dtype), widened(wanted.astype(actual.dtype))
    actual, wanted = widened(actual), wanted.astype(np.float64)
    scale = np.abs(wanted) if step.scale is None else step.scale(*map(widened, given))
    if step.reorders and step.reference is None:
        scale = np.nanmax(np.where(np.isfinite(wanted), scale, 0), initial=1) * 4
    allowed = ulps * (float(limits.eps) * scale + float(limits.smallest_subnormal))
    agree = (actual == rounded) | (np.isnan(actual) & np.isnan(wanted)) | (np.abs(actual - wanted) <= allowed)
    if step.scale is not None:  # whether a partial sum overflows depends on the order
        agree |= ~(scale < float(limits.max) / 2) & np.isfinite(np.asarray(step.reference(*map(clipped, given))))
    elif not step.reorders:
        agree |= (np.abs(wanted) > float(limits.max) * (1 - ulps * float(limits.eps))) & np.isinf(actual)
    assert agree.all(), f"{step.label}: got {actual[~agree][:4]} for {wanted[~agree][:4]} at {np.argwhere(~agree)[:4]}"


def clipped(array):
    """Finite values become small, so that only NaN and infinities decide whether a result is finite."""
    return np.where(np.isnan(widened(array)), np.nan, np.clip(widened(array), -1, 1))


def check_against_numpy(program):
    for step in program.steps:
        if step.reference is not None:
            (result,) = step.results
            given = step.given
            if not step.label.startswith(("gather", "select")) and is_float(made := program.made[result]):
                given = [array if is_float(array) else array.astype(made.dtype) for array in given]  # as the op does
            wanted = step.reference(*map(widened, given))
            assert_near(step, step.given, program.made[result], wanted, _REORDERED_ULPS if step.scale else _ULPS)


def pinned_values(program):
    """The results that may differ between modes. Sums of small whole numbers do not, unless they are a signed zero."""

    def is_exact(array):
        values = widened(array)
        return not is_float(array) or ((values == np.rint(values)) & (np.abs(values) < 200)).all()

    return [
        result
        for step in program.steps
        for result in step.results
        if step.reorders and is_float(made := program.made[result])
        if not (step.label.startswith(("ReduceSum", "ReduceM", "matmul")) and "Mean" not in step.label and made.all())
        or not all(map(is_exact, [made, *step.given]))
    ]


def interpret(program, inputs, after=lambda step, given, at, tensor: tensor):
    """Every value. `after` may replace a result."""
    values = dict(zip(program.inputs, inputs))
    for step in program.steps:
        given = [values[at] for at in step.operands]
        for at, tensor in zip(step.results, tree.leaves(step.run(*given), Tensor), strict=True):
            values[at] = after(step, given, at, tensor)
    return values


def with_other_sizes(program, sizes):
    """Its inputs, and then copies in which each of `sizes` has grown, as far as the program takes those."""
    yield (inputs := list(program.inputs.values()))
    for more in (2, 1, 4, 24, 3) if sizes else ():
        grown = {size: size + more + at for at, size in enumerate(sizes)}
        arrays = [np.resize(each, [grown.get(size, size) for size in each.shape]) for each in inputs]
        with contextlib.suppress(ValueError, IndexError):
            interpret(program, map(Tensor, arrays))
            yield arrays


def check_mode(program, mode, seed=None, within=contextlib.nullcontext, sizes=()):
    """Only the graph runs `within()`, and not the PyNative mode that it is compared with. The `sizes` change."""
    reordered = [at for step in program.steps for at in step.results if step.reorders and is_float(program.made[at])]
    pinned = reordered if sizes else pinned_values(program)

    def construct(*inputs):
        kept = {}

        def keep(step, given, at, tensor):
            if at in pinned:
                kept[at] = tensor.copy()  # it may be assigned to later
            return tensor

        values = interpret(program, inputs, keep)
        return [values[at] for at in program.outputs], kept

    def go_on_from_the_graphs(step, given, at, tensor):
        if at not in pinned:
            return tensor
        arrays = [each.asnumpy() for each in given]
        assert_near(step, arrays, kept[at].asnumpy(), widened(tensor.asnumpy()), _REORDERED_ULPS)
        return kept[at].copy()

    cell = Wrapped(construct)
    for arrays in list(with_other_sizes(program, sizes)):
        inputs = [against_a_wall(array) for array in arrays]
        tvmops.set_context(**MODES[mode])
        try:
            with fresh_plans(seed), within():
                outputs, kept = cell(*inputs)
        finally:
            tvmops.set_context(**MODES["pynative"])
        expected = interpret(program, map(Tensor, arrays), go_on_from_the_graphs)
        for at, tensor in [*zip(program.outputs, outputs), *zip(program.inputs, inputs)]:
            shapes = [each.shape for each in arrays]
            assert_same_bits(tensor.asnumpy(), expected[at].asnumpy(), f"v{at} in {mode} mode, for shapes {shapes}")


def check_gradient(program, mode, seed=None, within=contextlib.nullcontext):
    """Compares the derivative along one random direction with NumPy's central difference."""
    random = np.random.default_rng(0)
    arrays = list(program.inputs.values())
    positions = tuple(at for at, array in enumerate(arrays) if is_float(array))
    directions = [random.standard_normal(array.shape) if is_float(array) else 0 for array in arrays]
    known = {**program.inputs, **program.made}
    weights = {at: random.standard_normal(known[at].shape) for at in program.outputs if is_float(known[at])}

    def in_numpy(step_size):
        moved = (array + step_size * along if is_float(array) else array for array, along in zip(arrays, directions))
        values = dict(zip(program.inputs, moved))
        for step in program.steps:
            values[step.results[0]] = np.asarray(step.reference(*(values[at] for at in step.operands)))
        return np.concatenate([(values[at] * weight).ravel() for at, weight in weights.items()] or [[0]])

    def loss(*inputs):
        values = interpret(program, inputs)
        return sum((values[at] * Tensor(weight)).sum() for at, weight in weights.items()) + Tensor(np.float64(0))

    tvmops.set_context(**MODES[mode])
    try:
        with fresh_plans(seed), within():
            gradients = tree.leaves(tvmops.grad(loss, positions)(*map(against_a_wall, arrays)))
    finally:
        tvmops.set_context(**MODES["pynative"])
    actual = sum((gradient.asnumpy() * directions[at]).sum() for at, gradient in zip(positions, gradients))
    coarse, fine = ((in_numpy(size) - in_numpy(-size)) / (2 * size) for size in (2e-6, 1e-6))
    # The difference between two step sizes bounds the differences' own error.
    allowed = 1e-7 * (np.abs(fine).sum() + np.abs(in_numpy(0)).sum() + 1) + 10 * np.abs(coarse - fine).sum()
    assert not abs(actual - fine.sum()) > allowed and np.isnan(actual) <= np.isnan(allowed), (actual, fine.sum())
