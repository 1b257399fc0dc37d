import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tvmops
from tvmops import Tensor
from tvmops.compiler import records
from tvmops.inspection.programs import programs_of

FIXTURE = Path(__file__).with_name("record_v1.json")
X = np.arange(600, dtype=np.float32).reshape(20, 30)


def scaled(x, factor=3):
    return x * factor + x


def scheduled(x=X, **kwargs):
    (program,) = programs_of(scaled, [Tensor(x)], kwargs)
    return program.units[0].scheduled


@pytest.fixture
def path(tuning_folder):
    """Where the record of `scaled` belongs."""
    tuning_folder.mkdir()
    return tuning_folder / f"{scheduled().record_key}.json"


def install(path, content):
    path.write_bytes(content)
    records.current().refresh()
    tvmops.runtime.cache.forget_plans()


def altered(**fields):
    return json.dumps({**json.loads(FIXTURE.read_text()), **fields}).encode()


def test_version_1_is_read_and_written_unchanged(path):
    record = records.parse(FIXTURE.read_text())
    assert record.changes == {"unroll": 2} and record.trials[1].ratio is None
    records.current().write(path.stem, record)
    assert path.read_text() == FIXTURE.read_text()


def test_a_record_sets_the_parameters_and_explain_says_so(path):
    assert "tuned" not in str(tvmops.explain(scaled, Tensor(X)))
    install(path, FIXTURE.read_bytes())
    assert scheduled().launch.variant["unroll"] == 2
    report = tvmops.explain(scaled, Tensor(X))
    assert report.kernels[0].tuned and "tuned: unroll=2" in str(report)
    np.testing.assert_array_equal(tvmops.jit(scaled)(Tensor(X)).asnumpy(), X * 4)


def test_keys_follow_sizes_and_machines_but_not_constants():
    key = scheduled().record_key
    assert scheduled(factor=5).record_key == key != scheduled(X[:10]).record_key
    tvmops.set_context(runtime_num_threads=61)
    assert scheduled().record_key != key


def test_keys_do_not_change_between_releases():
    """If this must change, users' records stop applying: say so in the release."""
    assert records.key_for(scheduled().kernel, "pointwise", "a machine") == "f02f66afc846b30738196db047a52231"


def test_clearing_the_cache_leaves_records(path, tmp_path, monkeypatch):
    shutil.copy(FIXTURE, path)
    monkeypatch.setenv("TVMOPS_CACHE_DIR", str(path.parent))
    tvmops.cache.clear()
    assert path.exists()


DAMAGE = {
    "empty": b"",
    "cut short": FIXTURE.read_bytes()[:90],
    "not text": b"\xff\xfe\x00\x80",
    "a list": b"[1]",
    "too deep": b"[" * 100_000,
    "no fields": b'{"version": 1}',
    "newer": altered(version=2),
    "a value that is not offered": altered(changes={"unroll": 0}),
    "an unknown parameter": altered(changes={"speed": 1}),
    "a float": altered(changes={"unroll": 2.0}),
    "no time": altered(tuned_seconds=0),
    "odd trials": altered(trials=[3]),
}


@pytest.mark.parametrize("content", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_record_is_named_skipped_and_never_lost(path, content):
    install(path, content)
    with pytest.warns(RuntimeWarning, match=path.name) as caught:
        np.testing.assert_array_equal(tvmops.jit(scaled)(Tensor(X)).asnumpy(), X * 4)
        assert scheduled().record is None
    assert len(caught) == 1 and path.read_bytes() == content
    records.current().write(path.stem, records.parse(FIXTURE.read_text()))
    assert scheduled().record is not None
    assert [file.read_bytes() for file in path.parent.glob("*.skipped")] == [content]
