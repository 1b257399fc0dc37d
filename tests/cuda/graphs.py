"""Runs graphs of primitives on a back end, with chosen parameters."""

import numpy as np
import pytest

from tvmops import _settings
from tvmops import prims as p
from tvmops.compiler import pipeline, targets
from tvmops.frontend.tensors import arrays as host
from tvmops.frontend.tensors.spec import spec_of
from tvmops.ir import dtypes
from tvmops.ir.graph import Graph

ON_CARD = _settings.flag("TVMOPS_TEST_ON_CARD")
simulator_only = pytest.mark.skipif(ON_CARD, reason="it tests the simulator, or relies on its checks")


def program_for(function, arrays, params=None, backend=None, assign=False):
    """`arrays` need only a shape and a dtype. With `assign`, the result replaces the first of them."""
    backend = backend or targets.current_backend()
    inputs = tuple(p.placeholder(array.shape, dtypes.as_dtype(array.dtype)) for array in arrays)
    results = function(*inputs)
    results = results if isinstance(results, tuple) else (results,)
    graph = Graph(inputs, results[1:], ((inputs[0], results[0]),)) if assign else Graph(inputs, results)
    program = pipeline.program_of(graph, backend, True)
    *others, last = program.units
    return program._replace(units=[*others, last._replace(scheduled=backend.schedule(last.lowered.kernel, params))])


def last_kernel(*args, **kwargs):
    return program_for(*args, **kwargs).units[-1].scheduled


def upload(array, memory):
    return host.moved(*host.shared_in(array), memory)


def download(storage, kind, memory):
    return host.viewed(spec_of(kind.shape, kind.dtype, memory), storage)


def run(function, arrays, params=None, schedule=None, backend=None, assign=False):
    """The results as a list. `params` and `schedule` are those of the last kernel."""
    backend = backend or targets.current_backend()
    program, memory = program_for(function, arrays, params, backend, assign), backend.device.memory
    assert schedule in (None, program.units[-1].scheduled.schedule.name), [array.shape for array in arrays]
    plan, inputs = pipeline.link(program, backend), [upload(array, memory) for array in arrays]
    results = [*zip(inputs[:assign], plan.inputs), *zip(plan.run(inputs), plan.outputs)]
    return [download(storage, kind, memory) for storage, kind in results]


def each_setting(function, arrays):
    """One parameter of the last kernel changed at a time."""
    scheduled = last_kernel(function, arrays)
    space = scheduled.schedule.space(scheduled.kernel, scheduled.backend.device.machine)
    return [{name: value} for name, values in space.items() for value in values if value != scheduled.params[name]]


def shaped(*shapes, dtype="float32"):
    """Stand-ins that take no memory."""
    return [np.broadcast_to(np.zeros((), dtypes.to_numpy(dtypes.named(dtype))), shape) for shape in shapes]


def normal(*shapes, dtype="float32"):
    generator = np.random.default_rng(0)
    return [np.asarray(generator.standard_normal(shape)).astype(dtype) for shape in shapes]


def whole_numbers(*shapes, dtype="float32", low=-4, high=5):
    """Sums of these are exact in any order."""
    generator = np.random.default_rng(0)
    return [np.asarray(generator.integers(low, high, shape)).astype(dtype) for shape in shapes]


def softmax(axes):
    """Three passes, a kept value, and results of both sizes."""

    def function(x):
        top = p.reduce_max(x, axes)
        powers = p.exp(x - top)
        total = p.reduce_sum(powers, axes)
        return powers / total, p.log(total) + top

    return function


def affine(x, y):
    return x * y + 1, x < y


def transposed(x, y):
    return p.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)) - y


def scatter_rows(combiner):
    def function(x, index, updates):
        index = p.reshape(index, (*index.shape, *[1] * (x.ndim - 1)))
        return p.scatter(x, [index, *range(1, x.ndim)], updates, combiner)

    return function
