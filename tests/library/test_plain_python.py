"""The names for Python's own operators, and the methods about a tensor's storage."""

import math

import numpy as np
import pytest

import tvmops
from tvmops import Tensor, ops

CALLS = [
    ("scalar_add augassign_add", (7, 2), 9),
    ("scalar_sub augassign_sub", (7, 2), 5),
    ("scalar_mul augassign_mul", (7, 2), 14),
    ("scalar_div augassign_div", (7, 2), 3.5),
    ("scalar_floordiv augassign_floordiv", (7, 2), 3),
    ("scalar_mod augassign_mod", (7, 2), 1),
    ("scalar_pow", (7, 2), 49),
    ("scalar_uadd", (7,), 7),
    ("scalar_usub", (7,), -7),
    ("scalar_log", (math.e,), 1),
    ("scalar_max", (2, 7), 7),
    ("scalar_min", (7, 2), 2),
    ("scalar_eq scalar_le scalar_ge bool_eq string_eq list_equal tuple_equal is_", (7, 7), True),
    ("scalar_ne scalar_lt scalar_gt is_not", (7, 7), False),
    ("scalar_lt scalar_le scalar_ne", (2, 7), True),
    ("string_concat", ("a", "b"), "ab"),
    ("bool_and", (True, False), False),
    ("bool_or", (True, False), True),
    ("bool_not", (True,), False),
    ("is_nonzero", (Tensor([2.0]),), True),
    ("in_dict", ("a", {"a": 1}), True),
    ("not_in_dict", ("a", {"a": 1}), False),
    ("switch", (False, 1, 2), 2),
    ("switch_layer", (1, "ab"), "b"),
    ("tuple_getitem list_getitem dict_getitem", ((4, 5), 1), 5),
    ("tuple_setitem", ((4, 5), 1, 6), (4, 6)),
    ("list_setitem", ([4, 5], 1, 6), [4, 6]),
    ("dict_setitem", ({"a": 1}, "b", 2), {"a": 1, "b": 2}),
    ("tuple_reversed", ((4, 5),), (5, 4)),
    ("tuple_div", ((8, 6), (2, 3)), (4, 2)),
    ("list_len", ([4, 5],), 2),
    ("make_list", (4, 5), [4, 5]),
    ("make_dict", ("ab", (1, 2)), {"a": 1, "b": 2}),
    ("make_range", (1, 6, 2), (1, 3, 5)),
    ("make_slice", (1, 6, 2), slice(1, 6, 2)),
    ("array_to_scalar", (Tensor(3),), 3),
    ("reduced_shape", ((2, 3, 4), -1), (2, 3, 1)),
    ("hyper_add", ((1, (2, 3)), (4, (5, 6))), (5, (7, 9))),
]


def test_python_operators():
    for names, args, wanted in CALLS:
        for name in names.split():
            assert getattr(ops, name)(*args) == wanted, name
    assert ops.InvertPermutation()((2, 0, 1)) == (1, 2, 0)
    assert ops.TensorToTuple()(Tensor([1, 2])) == (1, 2)
    cast = ops.mixed_precision_cast(tvmops.float16, (Tensor(1.0), Tensor(1)))
    assert [each.dtype for each in cast] == [tvmops.float16, tvmops.int64]


def test_checks_raise_only_for_bad_values(mode):
    checked = tvmops.jit(lambda x: ops.CheckNumerics()(1 / x) + 1)
    assert checked(Tensor([1.0, 2.0])).tolist() == [2, 1.5]
    with pytest.raises(ValueError, match="holds NaN or an infinity"):
        checked(Tensor([1.0, 0.0]))
    ops.Assert()(Tensor(True), [])
    with pytest.raises(RuntimeError, match=r"does not hold, for \[\[0, 1\]\]"):
        ops.Assert(2)(Tensor(False), [ops.arange(5)])


def test_methods_about_storage():
    x = Tensor(array := np.arange(6, dtype="int16").reshape(2, 3))
    assert (x.get_bytes(), x.stride(), x.is_signed(), x.type()) == (array.tobytes(), [3, 1], True, "Int16")
    assert (x.new_empty((4,)).shape, x.new_empty((4,)).dtype) == ((4,), tvmops.int16)
    assert x.itemset(4, 9).tolist() == x.itemset((1, 1), 9).tolist() == [[0, 1, 2], [3, 9, 5]]
    assert x.resize(2, 4).tolist() == [[0, 1, 2, 3], [4, 5, 0, 0]]
    before = x.value()
    x.assign_value(x * 2)
    assert (before.tolist(), x.tolist()) == (array.tolist(), (array * 2).tolist())
