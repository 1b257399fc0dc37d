import pytest

from tvmops.runtime import cache


@pytest.fixture(autouse=True)
def tuning_folder(tmp_path, monkeypatch, graph_mode):
    monkeypatch.setenv("TVMOPS_TUNING_DIR", str(tmp_path / "records"))
    yield tmp_path / "records"
    cache.forget_plans()
