"""Graphs whose first input varies and whose others are weights, as the passes for constants leave them."""

import numpy as np

from tvmops import prims
from tvmops.compiler.passes import FREEZING, simplified
from tvmops.compiler.passes.rewriting import Options
from tvmops.compiler.pipeline import program_of
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph
from tvmops.library.composites.convolution import Geometry, convolve
from tvmops.prims import Window


def frozen_program(function, shapes, backend, dtype=dtypes.float32):
    """The weights are packed by the program's first kernels, so nothing has to run to make it."""
    inputs = tuple(prims.placeholder(shape, dtype) for shape in shapes)
    options = Options(True, frozen=True, constants=frozenset(inputs[1:]), cpu=backend.device.machine)
    return program_of(simplified(Graph(inputs, (function(*inputs),)), options, FREEZING), backend, True)


def convolving(stride=1, padding=0, dilation=1, groups=1):
    def function(x, w):
        rank = x.ndim - 2
        windows = map(Window, w.shape[2:], *(np.broadcast_to(each, rank).tolist() for each in (stride, dilation)))
        pads = np.repeat(padding, 2 * rank // np.size(padding)).reshape(rank, 2).tolist()
        return convolve(x, w, Geometry([*windows], pads, groups))

    return function


def every_frozen_kernel(x, dense, depthwise, pointwise):
    y = convolving(padding=1, groups=64)(convolving(padding=1)(x, dense), depthwise)
    return convolving()(y, pointwise)


EVERY_FROZEN_SHAPE = (1, 64, 16, 16), (64, 64, 3, 3), (64, 1, 3, 3), (32, 64, 1, 1)
