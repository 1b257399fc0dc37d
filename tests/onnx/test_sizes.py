"""Feeds whose sizes change."""

import numpy as np
import pytest

from tests.onnx.models import assert_as_reference, model, normal, session_of
from tvmops.onnx.translation import Translation


@pytest.fixture
def translations(monkeypatch):
    made, outputs = [], Translation.outputs
    monkeypatch.setattr(Translation, "outputs", lambda *args: made.append(1) or outputs(*args))
    return made


def test_arithmetic_on_shapes_is_done_once(translations):
    proto = model(
        """m (float[b, n, 8] x, float[b, n] mask) => (float[b, n, 8] y, int64[2] sizes, float[b, n] scaled) {
            shape = Shape(x)
            zero = Constant<value = int64 {0}>()
            one = Constant<value = int64 {1}>()
            first = Constant<value = int64[1] {0}>()
            length = Gather(shape, one)
            end = Unsqueeze(length, first)
            positions = Slice(table, first, end)
            sizes = Shape<end = 2>(x)
            rows = ReduceProd(sizes)
            rest = Constant<value = int64[1] {-1}>()
            flat_shape = Concat<axis = 0>(rows, rest)
            placed = Add(x, positions)
            flat = Reshape(placed, flat_shape)
            product = MatMul(flat, w)
            y = Reshape(product, shape)
            counts = Range(zero, length, one)
            steps = Cast<to = 1>(counts)
            count = Cast<to = 1>(length)
            root = Sqrt(count)
            ramp = Div(steps, root)
            scaled = Mul(mask, ramp)
        }""",
        table=normal(64, 8, seed=1),
        w=normal(8, 8, seed=2),
    )
    session = session_of(proto)
    for batch, length in (2, 10), (3, 11), (4, 17), (2, 30), (5, 8), (3, 64):
        assert_as_reference(proto, session, x=normal(batch, length, 8), mask=normal(batch, length))
    assert len(translations) == 2
    assert_as_reference(proto, session, x=normal(1, 1, 8), mask=normal(1, 1))
    with pytest.raises(ValueError, match=r"\(2, 65, 8\) and \(64, 8\) do not broadcast"):
        session.run(None, {"x": normal(2, 65, 8), "mask": normal(2, 65)})


def test_a_result_whose_size_depends_on_the_data():
    proto = model("m (float[n] x) => (int64[1, k] y) { positive = Relu(x) y = NonZero(positive) }")
    session = session_of(proto)
    for length in range(5, 10):
        x = normal(length, seed=length)
        assert session.run(None, {"x": x})[0].tolist() == [np.flatnonzero(x > 0).tolist()]
