import copy
import pickle

import numpy as np
import pytest

import tvmops
from tests.op_table.row import ALL, numpy_dtype
from tvmops import Parameter, Tensor, ops


@pytest.mark.parametrize(
    "data, dtype",
    [
        (1, "Int64"),
        (1.5, "Float32"),
        (True, "Bool"),
        ([[1, 2.5]], "Float32"),
        (np.float64(1), "Float64"),
        ([], "Float32"),
    ],
)
def test_dtype_of_python_data(data, dtype):
    assert str(Tensor(data).dtype) == dtype


@pytest.mark.parametrize("dtype", ALL)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_round_trip(dtype, shape):
    array = np.ones(shape, numpy_dtype(dtype))
    for tensor in Tensor(array), Tensor.from_numpy(array), pickle.loads(pickle.dumps(Tensor(array))):
        assert tensor.shape == tensor.shape() == shape
        np.testing.assert_array_equal(tensor.asnumpy(), array, strict=True)


def awkward_arrays():
    base = np.arange(24, dtype=np.float32).reshape(4, 6)
    misaligned = np.zeros(97, np.uint8)[1:].view(np.float32).reshape(4, 6)
    misaligned[...] = base
    off_vector = np.arange(-1, 24, dtype=np.float32)[1:].reshape(4, 6)
    read_only = np.frombuffer(base.tobytes(), np.float32)
    return [base[::-1, ::2], misaligned, off_vector, read_only, base.astype(">f4"), np.asfortranarray(base)]


@pytest.mark.parametrize("make", [Tensor, Tensor.from_numpy, lambda array: array])
def test_awkward_arrays(make):
    for array in awkward_arrays():
        np.testing.assert_array_equal(ops.sub(make(array), 0.25).asnumpy(), array - 0.25)


def test_constructor_copies_and_from_numpy_shares():
    array = np.zeros(4096, np.float32)
    copied, shared = Tensor(array), Tensor.from_numpy(array)
    again = Tensor(shared)
    array[0] = 9
    assert [tensor.asnumpy()[0] for tensor in (copied, shared, again)] == [0, 9, 0]
    copied.asnumpy()[1] = 5
    assert float(copied.sum()) == 5


def test_array_outlives_its_tensor():
    x = Tensor([1.0, 2.0])
    kept = (x + x).asnumpy()
    for _ in range(5):
        x * x
    assert kept.tolist() == [2, 4]


@pytest.mark.parametrize(
    "data, kind, text",
    [
        ([[1, 2], [3]], ValueError, "ragged"),
        ("text", TypeError, "cannot hold 'text'"),
        (None, TypeError, "None"),
        (2**70, TypeError, "64 bits"),
        (np.ma.masked_array([1], [True]), TypeError, "mask"),
    ],
)
def test_bad_data(data, kind, text):
    with pytest.raises(kind, match=f"(?s)Tensor: .*{text}.*test_tensor.py"):
        Tensor(data)


@pytest.mark.parametrize(
    "left, right, result",
    [
        ("int32", 20, "int32"),
        ("int32", 2.5, "float32"),
        ("bool", 2, "int64"),
        ("float16", 2.5, "float16"),
        ("int64", "float16", "float16"),
        ("uint8", "int8", "int16"),
        ("float32", "float64", "float64"),
        ("float16", "bfloat16", "float32"),
    ],
)
def test_promotion(left, right, result):
    other = Tensor(1, right) if isinstance(right, str) else right
    assert (Tensor([1, 1], left) + other).dtype.name == ops.maximum(other, Tensor([1, 1], left)).dtype.name == result


def test_number_beyond_the_dtype_compares_by_value():
    assert (Tensor([1, 255], tvmops.uint8) < 300).tolist() == (Tensor([1, 255], tvmops.uint8) > -1).tolist() == [1, 1]


def test_operators_reflect():
    x = Tensor([1.0, 4.0])
    results = 1 - x, 2 / x, np.float32(3) * x, np.ones(2, np.float32) + x, x > 2
    assert [result.tolist() for result in results] == [[0, -3], [2, 0.5], [3, 12], [2, 5], [False, True]]
    assert x not in (None, "x")


def test_equal_numbers_of_other_types_are_other_calls():
    x = Tensor([1, 2], tvmops.int32)
    assert [(x * number).dtype.name for number in (1, 1.0, True)] == ["int32", "float32", "int32"]
    assert [np.signbit((Tensor([1.0, 1.0]) * zero).asnumpy()[0]) for zero in (0.0, -0.0)] == [False, True]


def test_numpy_functions_take_tensors():
    x = Tensor([[1.0, 2.0], [3.0, 4.0]])
    assert (np.sum(x), np.max(x), np.mean(x, 0).tolist(), np.allclose(x, x)) == (10, 4, [2, 3], True)


def test_as_python_values():
    assert (int(Tensor([3])), float(Tensor(2.5)), bool(Tensor(0)), [7, 8][Tensor(1)]) == (3, 2.5, False, 8)
    assert f"{Tensor(2.5):.2f}" == "2.50"
    assert repr(Tensor([1, 2])) == "Tensor(shape=[2], dtype=Int64, value= [1, 2])"
    with pytest.raises(ValueError, match="not one value"):
        bool(Tensor([1, 2]))


def test_parameter_copies_keep_name_and_flags_but_not_memory():
    original = Parameter([1.0, 2.0], name="w", requires_grad=False)
    for twin in original.clone(), copy.deepcopy(original), pickle.loads(pickle.dumps(original)):
        twin += 1
        assert (twin.name, twin.requires_grad, twin.tolist(), original.tolist()) == ("w", False, [2, 3], [1, 2])


def test_set_data_checks_the_shape():
    weight = Parameter([1.0, 2.0], name="w")
    assert weight.set_data(Tensor([3, 4])).tolist() == [3, 4]
    with pytest.raises(ValueError, match=r"w has shape \(2,\) and the data \(3,\)"):
        weight.set_data(Tensor([1.0, 2.0, 3.0]))


def test_changed_attribute_of_a_primitive_takes_effect(mode):
    total, x = ops.ReduceSum(), Tensor([[1.0, 2.0]])
    net = tvmops.jit(lambda x: total(x, 1))
    assert total(x, 1).shape == net(x).shape == (1,)
    total.add_prim_attr("keep_dims", True)
    assert total(x, 1).shape == net(x).shape == copy.deepcopy(total)(x, 1).shape == (1, 1)


def test_missing_name_points_to_the_table():
    with pytest.raises(AttributeError, match=r"no 'ResizeArea'.*docs/operators.md"):
        ops.ResizeArea  # noqa: B018
