"""The `.ckpt` fixtures were written by MindSpore 2.10; `format_1.safetensors` must load for ever."""

import resource
import signal
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import tvmops
from tvmops import Parameter, Tensor, load_checkpoint, load_param_into_net, nn, save_checkpoint
from tvmops.train.serialization import CheckpointError

FIXTURES = Path(__file__).parent / "fixtures"
STORED = {
    "f32": ("Float32", [[0, 1, 2], [3, 4, 5]]),
    "scalar": ("Float32", 2.5),
    "one": ("Int32", [3]),
    "f16": ("Float16", [1.5, -2]),
    "bf16": ("BFloat16", [1.5, -2]),
    "flag": ("Bool", [True, False]),
    "f64": ("Float64", [0.1]),
    "u8": ("UInt8", [255]),
    "epoch": ("Int64", 7),
    "lr": ("Float32", 0.5),
    "on": ("Bool", True),
    "note": "hello",
}


def described(entries):
    return {name: x if isinstance(x, str) else (str(x.dtype), x.tolist()) for name, x in entries.items()}


class Net(nn.Cell):
    def __init__(self, width=3):
        super().__init__()
        self.body, self.head = nn.Dense(2, 3), nn.Dense(3, width)


def state(net):
    return described(net.parameters_dict())


@pytest.fixture
def saved(tmp_path):
    net = Net()
    save_checkpoint(net, tmp_path / "net")
    return net, tmp_path / "net.ckpt"


@pytest.mark.parametrize("name", ["mindspore_2_10.ckpt", "format_1.safetensors"])
def test_fixtures_load_and_survive_a_round_trip(name, tmp_path):
    entries = load_checkpoint(FIXTURES / name)
    assert described(entries) == STORED
    save_checkpoint(entries, tmp_path / "again", format="safetensors")
    assert described(load_checkpoint(tmp_path / "again.safetensors")) == STORED


def test_mindspores_checksum_is_checked(tmp_path):
    path = FIXTURES / "mindspore_2_10_crc.ckpt"
    assert described(load_checkpoint(path)) == {"f32": STORED["f32"]}
    (tmp_path / "bad.ckpt").write_bytes(path.read_bytes().replace(b"\x80\x3f", b"\x80\x3e"))
    with pytest.raises(CheckpointError, match="checksum"):
        load_checkpoint(tmp_path / "bad.ckpt")


def test_mindspore_stores_a_large_tensor_in_pieces(tmp_path):
    def entry(data):
        tensor = b"\x08\x04\x12\x05UInt8\x1a\x02" + data
        value = b"\x0a\x01w\x12" + bytes([len(tensor)]) + tensor
        return b"\x0a" + bytes([len(value)]) + value

    (tmp_path / "w.ckpt").write_bytes(entry(b"\1\2") + entry(b"\3\4"))
    assert load_checkpoint(tmp_path / "w.ckpt")["w"].tolist() == [1, 2, 3, 4]


def test_a_network_is_restored_and_other_programs_can_read_it(saved):
    (net, path), other = saved, Net()
    assert load_param_into_net(other, {**load_checkpoint(path), "extra": Tensor(1)}) == ([], ["extra"])
    assert state(other) == state(net)
    np.testing.assert_array_equal(load_file(path)["head.weight"], net.head.weight.asnumpy())


def test_a_compiled_network_sees_what_is_loaded(graph_mode, tmp_path):
    net, x = nn.Dense(2, 1, has_bias=False), Tensor([[1.0, 1.0]])
    net(x)
    save_checkpoint([{"name": "outer.weight", "data": Tensor([[2, 3]], tvmops.float16)}], tmp_path / "w.ckpt")
    with pytest.raises(CheckpointError, match="lacks 'weight'"):
        load_checkpoint(tmp_path / "w.ckpt", net, strict_load=True)
    load_checkpoint(tmp_path / "w.ckpt", net)
    assert net(x).item() == 5


def test_training_resumes_where_it_stopped(tmp_path):
    def make():
        return nn.Adam([Parameter(np.ones(3, np.float32), "w")], nn.WarmUpLR(0.1, 5))

    first, second, gradients = make(), make(), (Tensor([1.0, -2, 3]),)
    for _ in range(2):
        first(gradients)
    save_checkpoint(first, tmp_path / "step")
    load_checkpoint(tmp_path / "step", second)
    first(gradients), second(gradients)
    assert state(first) == state(second)


def test_buffers_are_kept(tmp_path):
    first, second = nn.ReLU(), nn.ReLU()
    first.register_buffer("seen", Tensor([3])), second.register_buffer("seen", Tensor([0]))
    save_checkpoint(nn.WithLossCell(first, nn.MSELoss()), tmp_path / "net")
    load_checkpoint(tmp_path / "net", second)
    assert second.seen.item() == 3


def test_a_networks_own_parameters_can_be_swapped():
    net = Net()
    before = state(net)
    load_param_into_net(net, {"body.bias": net.head.bias, "head.bias": net.body.bias}, allow_missing=True)
    assert (state(net)["body.bias"], state(net)["head.bias"]) == (before["head.bias"], before["body.bias"])


def test_parts(saved):
    (net, path), other = saved, Net(width=5)
    load_checkpoint(path, other, filter_prefix="head")
    assert state(other.body) == state(net.body)
    assert set(load_checkpoint(path, specify_prefix=["head"], choice_func=lambda name: "bias" in name)) == {"head.bias"}
    assert load_param_into_net(other.head, {}, allow_missing=True) == (["head.weight", "head.bias"], [])


@pytest.mark.parametrize(
    ("change", "match"),
    [
        (lambda entries: entries.pop("head.bias"), r"lacks 'head\.bias'"),
        (lambda entries: entries.update({"head.bias": Tensor([1.0])}), r"'head\.bias' has shape \(3,\) .* \(1,\)"),
        (lambda entries: entries.update({"head.bias": Tensor([1, 2, 3])}), r"'head\.bias' is Float32 .* Int64"),
    ],
)
def test_a_misfit_changes_nothing(saved, change, match):
    entries, other = load_checkpoint(saved[1]), Net()
    before = state(other)
    change(entries)
    with pytest.raises(CheckpointError, match=match):
        load_param_into_net(other, entries)
    assert state(other) == before


@pytest.mark.parametrize("name", ["mindspore_2_10_crc.ckpt", "format_1.safetensors"])
def test_a_file_cut_anywhere_is_refused(name, tmp_path):
    whole, path = (FIXTURES / name).read_bytes(), tmp_path / "cut.ckpt"
    for length in range(len(whole)):
        if whole[length:].startswith(b"crc_num"):
            continue  # that is a whole checkpoint without a checksum
        path.write_bytes(whole[:length])
        with pytest.raises(CheckpointError, match=r"cut\.ckpt cannot be read"):
            load_checkpoint(path)


def test_a_later_format_is_refused(tmp_path):
    save_file({"w": np.ones(1)}, tmp_path / "new.safetensors", {"tvmops.format": "2"})
    with pytest.raises(CheckpointError, match="format version 2"):
        load_checkpoint(tmp_path / "new.safetensors")


def test_a_failed_save_leaves_the_old_file(saved):
    path, limits = saved[1], resource.getrlimit(resource.RLIMIT_FSIZE)
    before, handler = path.read_bytes(), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, limits[1]))
    try:
        with pytest.raises(OSError, match=r"net\.ckpt was not written"):
            save_checkpoint({"large": np.zeros(1 << 16)}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("call", "error", "match"),
    [
        (lambda path: save_checkpoint([Parameter(1.0), Parameter(2.0)], path), ValueError, "two entries are named"),
        (lambda path: save_checkpoint(3, path), TypeError, "is not a Cell"),
        (lambda path: save_checkpoint({}, path, enc_key=b"k"), ValueError, "never encrypted"),
        (lambda path: save_checkpoint({}, path / "deeper"), FileNotFoundError, "was not written"),
        (load_checkpoint, ValueError, "there is no file"),
    ],
)
def test_errors(call, error, match, tmp_path):
    with pytest.raises(error, match=match):
        call(tmp_path / "absent")
