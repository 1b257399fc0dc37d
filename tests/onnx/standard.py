"""The standard's node tests, which the onnx package holds."""

import importlib.util
import warnings

import numpy as np
import onnx
from onnx.backend.test.case import node

from tvmops.onnx import InferenceSession

RIGHT, REFUSED, RANDOM, ROUNDED = "right", "refused", "random", "within two units in float16's last place"


def cases(module=None):
    """All of them, or at least those of one module of `onnx.backend.test.case.node`. Importing it makes them."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if module is None:
            return node.collect_testcases(None)
        is_named_so = importlib.util.find_spec(name := f"{node.__name__}.{module}")
        importlib.import_module(name if is_named_so else name.removesuffix("_"))
        return node._NodeTestCases


def is_plain(model):
    """Whether every input and output is a tensor of NumPy's own numbers."""
    plain = {*range(1, 8), *range(9, 14)}
    return all(each.type.tensor_type.elem_type in plain for each in (*model.graph.input, *model.graph.output))


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return value if value is None or isinstance(value, list) else np.asarray(value)


def assert_same(actual, expected, rtol, atol):
    if expected is None or isinstance(expected, list):
        assert (actual is None) == (expected is None)
        for pair in zip(actual or (), expected or (), strict=True):
            assert_same(*pair, rtol, atol)
        return
    expected = as_array(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(actual, expected)
    else:
        rtol = max(rtol, 2**-6) if expected.dtype.name == "bfloat16" else rtol  # as the standard's own runner has it
        np.testing.assert_allclose(actual.astype(np.complex128), expected.astype(np.complex128), rtol, atol)


def outcome(case):
    """RIGHT, ROUNDED or REFUSED; or RANDOM, where the case holds one draw of NumPy's. A wrong result raises."""
    try:
        session = InferenceSession(case.model.SerializeToString())
        for inputs, expected in case.data_sets:
            feed = {each.name: as_array(value) for each, value in zip(case.model.graph.input, inputs)}
            actual = session.run(None, feed)
            if case.name.startswith(("test_bernoulli", "test_training_dropout")) and "zero_ratio" not in case.name:
                return RANDOM
            try:
                assert_same(actual, list(expected), case.rtol, case.atol)
            except AssertionError:
                if any(getattr(each, "dtype", None) != np.float16 for each in actual):
                    raise
                np.testing.assert_array_max_ulp(np.stack(actual), np.stack(expected), 2)
                return ROUNDED
    except NotImplementedError:
        return REFUSED
    return RIGHT
