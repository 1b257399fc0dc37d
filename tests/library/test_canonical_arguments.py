"""The library follows no interface's conventions, so that each door can put its own in front."""

import importlib
import inspect
import pkgutil

import numpy as np
import pytest

from tvmops import Tensor, library, ops, prims
from tvmops.frontend.calls.eager import op
from tvmops.ir import dtypes
from tvmops.library import activation, arithmetic, creation, elementary, extremes, reduction, sorting, tensor_products
from tvmops.library.composites.convolution import Geometry
from tvmops.library.convolution import transposed_convolution, transposed_length

HALF, FLOAT, INT = (prims.placeholder((2, 3), dtype) for dtype in (dtypes.float16, dtypes.float32, dtypes.int32))


def test_no_parameter_has_one_doors_spelling():
    spellings = {"pad_mode", "data_format", "keep_dims", "keepdim", "keepdims", "input_x", "use_locking", "out_int32"}
    modules = [
        importlib.import_module(each.name) for each in pkgutil.walk_packages(library.__path__, "tvmops.library.")
    ]
    functions = {value for module in modules for value in vars(module).values() if inspect.isfunction(value)}
    assert len(functions) > 300
    assert [each.__name__ for each in functions if spellings & inspect.signature(each).parameters.keys()] == []


@pytest.mark.parametrize(
    "function", [arithmetic.add, arithmetic.less, elementary.pow, elementary.hypot, tensor_products.inner]
)
def test_nothing_is_promoted(function):
    with pytest.raises(TypeError, match="Float16 and Float32"):
        function(HALF, FLOAT)


@pytest.mark.parametrize("function", [arithmetic.exp, elementary.sinh, activation.sigmoid])
def test_float_ops_take_only_floats(function):
    assert function(HALF).dtype is dtypes.float16
    with pytest.raises(TypeError, match="Int32 is not supported"):
        function(INT)


def test_no_axes_means_none_and_axes_are_kept():
    assert reduction.reduced(reduction.mean_over, FLOAT, (), False).shape == (2, 3)
    assert reduction.logsumexp_over(FLOAT, [1]).shape == (2, 1)


def test_positions_are_int64_and_follow_their_values():
    for values, positions in (extremes.smallest(FLOAT, -1), sorting.sort(FLOAT, 0), sorting.topk(FLOAT, 2, 1, True)):
        assert (values.dtype, positions.dtype) == (dtypes.float32, dtypes.int64)


def test_a_range_that_leads_nowhere_is_empty():
    assert creation.arange(3, 0, 1, dtypes.int8).shape == (0,)


def test_a_longer_transposed_convolution_continues_it():
    x, weight, window = np.float32([[[1, 2, 3]]]), np.float32([[[1, 10, 100]]]), prims.Window(3, 2)
    geometry, length = Geometry([window], [(1, 1)]), transposed_length(3, window, (1, 1)) + 1
    run = op(lambda x, weight, bias: transposed_convolution(x, weight, bias, geometry, (length,)), "transposed")
    assert run(x, weight, np.float32([0.5])).asnumpy().tolist() == [[[10.5, 102.5, 20.5, 203.5, 30.5, 300.5]]]


def test_a_spelled_op_has_its_own_names_in_its_docstring_and_errors():
    assert list(inspect.signature(ops.gather_elements).parameters) == ["input", "dim", "index"]
    assert "along `dim`" in ops.gather_elements.__doc__
    with pytest.raises(ValueError, match=r"`input_x` has shape \(3,\)"):
        Tensor(np.ones(3)).fill_diagonal(0)
