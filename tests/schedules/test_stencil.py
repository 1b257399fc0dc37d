"""Kernels over sliding windows: depthwise convolution, its padding and the gradient of pooling, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from test_cpu_schedules import BACKEND, backend_for, program_for, run
from test_matmul import check, whole_numbers

from tvmops import prims as p
from tvmops.compiler.program import chains_of
from tvmops.library.composites.convolution import Geometry, convolve
from tvmops.runtime.cpu import runnable_isas


def depthwise(x, weight, stride=1, padding=0, dilation=1):
    windows = [p.Window(size, stride, dilation) for size in weight.shape[2:]]
    return convolve(x, weight, Geometry(windows, [(padding, padding)] * len(windows), x.shape[1]))


def reference(x, weight, stride=1, padding=0, dilation=1):
    wide = np.pad(x.astype(np.float64), [(0, 0)] * 2 + [(padding, padding)] * 2).repeat(len(weight) // x.shape[1], 1)
    taps = sliding_window_view(wide, [(size - 1) * dilation + 1 for size in weight.shape[2:]], (2, 3))
    return np.einsum("nchwij,cij->nchw", taps[:, :, ::stride, ::stride, ::dilation, ::dilation], weight[:, 0])


def check_depthwise(arrays, params=None, backend=BACKEND, **geometry):
    functions = (lambda x, weight, each=each: each(x, weight, **geometry) for each in (depthwise, reference))
    check(*functions, arrays, params, backend, ("stencil",))


@pytest.mark.parametrize(("stride", "vectors"), [(1, 1), (1, 4), (2, 2)])
def test_every_edge_of_a_tile(stride, vectors):
    for height, width in [(2, 4), (3, 7), (8, 8), (9, 17), (5, 33), (3, 4099), (530, 9)]:
        arrays = whole_numbers((2, 3, (height - 1) * stride + 3, (width - 1) * stride + 3), (3, 1, 3, 3))
        check_depthwise(arrays, {"vectors": vectors, "threads": 3}, stride=stride)


def test_several_outputs_for_each_channel_and_dilation():
    check_depthwise(whole_numbers((2, 3, 20, 27), (6, 1, 2, 5)), dilation=2)


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_number_types(dtype):
    check_depthwise(whole_numbers((2, 3, 12, 23), (3, 1, 3, 3), dtype=dtype), stride=2)


@pytest.mark.parametrize("isa", runnable_isas(), ids=lambda isa: isa.name)
def test_every_instruction_set(isa):
    check_depthwise(whole_numbers((2, 3, 12, 41), (3, 1, 3, 3)), backend=backend_for(isa), stride=2)


def test_one_spatial_axis_with_a_bias_and_an_activation():
    check(
        lambda x, weight, bias: p.maximum(depthwise(x, weight) + bias, 0),
        lambda x, weight, bias: np.maximum(reference(x[:, :, None], weight[:, :, None])[:, :, 0] + bias, 0),
        whole_numbers((2, 5, 30), (5, 1, 4), (5, 1)),
        schedules=("stencil",),
    )


def test_what_a_stride_skips_does_not_reach_the_results():
    x, weight = whole_numbers((2, 3, 9, 35), (3, 1, 2, 2))
    x[..., 1::2] = np.nan
    check_depthwise([x, weight], stride=2, dilation=2)


def test_large_images_are_padded_one_plane_at_a_time():
    channels = max(BACKEND.device.machine.l2_bytes // 4096, 4 * BACKEND.device.machine.threads)
    arrays = whole_numbers((2, channels, 45, 70), (channels, 1, 3, 3))
    program = program_for(lambda x, weight: [depthwise(x, weight, padding=1)], arrays)
    assert [chain.members for chain in chains_of(program)] == [range(2)]
    np.testing.assert_array_equal(run(program, arrays)[0], reference(*arrays, padding=1))


@pytest.mark.parametrize(("size", "rows_at_once"), [(3, 2), (4, 1)])
def test_overlapping_strided_windows_are_added_up(size, rows_at_once):
    (taps,) = whole_numbers((5, size, 11, size, 13))
    expected = np.zeros((5, 20 + size, 24 + size), np.float32)
    for down, across in np.ndindex(size, size):
        expected[:, down : down + 22 : 2, across : across + 26 : 2] += taps[:, down, :, across]
    program = program_for(lambda x: [p.overlap_add(x, [p.Window(size, 2)] * 2, expected.shape)], [taps])
    assert len(program.units[0].scheduled.kernel.stores) == rows_at_once  # unrolled only if that drops terms
    np.testing.assert_array_equal(run(program, [taps])[0], expected)
