"""Damaged files of each format either load or raise the reader's own error, which names them."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tvmops
from tvmops.compiler import records
from tvmops.train.serialization import CheckpointError

TESTS = Path(__file__).parent.parent
TOKENS = [b"\xff" * 10, b"-1", b"1e999", b"null", b"[]", b"{}", b'"', b"9" * 30, b"\0"]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def damaged(data, path):
    contents = bytearray(path.read_bytes())
    for _ in range(data.draw(st.integers(1, 3))):
        at, removed = data.draw(st.integers(0, len(contents))), data.draw(st.sampled_from([1, 1, 0, 3, 10**9]))
        inserted = data.draw(st.binary(max_size=2) | st.sampled_from(TOKENS))
        contents[at : at + (len(inserted) if removed == 1 else removed)] = inserted
    return bytes(contents)


@pytest.mark.parametrize("fixture", sorted(TESTS.glob("train/fixtures/*")), ids=lambda path: path.name)
@seeded
@given(data=st.data())
def test_checkpoints(tmp_path_factory, fixture, data):
    path = tmp_path_factory.getbasetemp() / "damaged.ckpt"
    path.write_bytes(damaged(data, fixture))
    try:
        loaded = tvmops.load_checkpoint(path)
    except CheckpointError as error:
        assert "damaged.ckpt" in str(error)
    else:
        assert all(isinstance(entry, tvmops.Parameter | str) for entry in loaded.values())


@seeded
@given(data=st.data())
def test_exported_models(tmp_path_factory, data):
    path, fixture = tmp_path_factory.getbasetemp() / "damaged.tvmops", TESTS / "deploy/format1_fixed.tvmops"
    path.write_bytes(damaged(data, fixture))
    if path.read_bytes() != fixture.read_bytes():
        with pytest.raises(ValueError, match=r"damaged.tvmops is (damaged|cut short)"):
            tvmops.load(path)


@seeded
@given(data=st.data())
def test_tuning_records(data):
    with contextlib.suppress(ValueError):
        record = records.parse(damaged(data, TESTS / "tuning/record_v1.json"))
        assert record.tuned_seconds > 0 and all(type(value) is int for value in record.changes.values())
