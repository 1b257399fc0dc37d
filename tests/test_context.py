import pytest

import tvmops
from tvmops import Tensor, context


def test_defaults():
    assert [context.get_context(key) for key in ("mode", "device_target", "enable_graph_kernel")] == [1, "CPU", True]


@pytest.mark.parametrize(
    "settings, kind, text",
    [
        ({"enable_fusion": True}, ValueError, "no setting 'enable_fusion'.*enable_graph_kernel"),
        ({"device_target": "TPU"}, ValueError, "'TPU'. Pass 'CPU' or"),
        ({"enable_graph_kernel": "yes"}, TypeError, "'yes'. Pass a value of type bool"),
        ({"device_target": "Ascend"}, RuntimeError, "no Ascend back end.*TVMOPS_DEVICE_FALLBACK=cpu"),
    ],
)
def test_refused_settings_change_nothing(settings, kind, text, monkeypatch):
    monkeypatch.delenv("TVMOPS_DEVICE_FALLBACK", raising=False)
    with pytest.raises(kind, match=f"(?s)set_context: .*{text}.*test_context.py"):
        context.set_context(mode=context.GRAPH_MODE, **settings)
    assert context.get_context("mode") == context.PYNATIVE_MODE


def test_fallback_warns_once(monkeypatch):
    monkeypatch.setenv("TVMOPS_DEVICE_FALLBACK", "cpu")
    monkeypatch.setattr(context, "_fallbacks_announced", set())
    with pytest.warns(RuntimeWarning, match="Running on the CPU") as warnings:
        context.set_context(device_target="Ascend")
        context.set_context(device_target="Ascend", mode=context.GRAPH_MODE)
    assert len(warnings) == 1
    assert tvmops.jit(lambda x: x + x)(Tensor([1.0, 2.0])).tolist() == [2, 4]
