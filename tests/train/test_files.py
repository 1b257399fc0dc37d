"""Checkpoints as users name, damage and fetch them, and files whose writers are killed."""

import json
import os
import sys
import time

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import tvmops
from tests import processes
from tests.train.test_serialization import FIXTURES, Net, state
from tvmops import Parameter, Tensor, load_checkpoint, load_param_into_net, nn, save_checkpoint
from tvmops._files import replacing
from tvmops.compiler import records
from tvmops.train.serialization import CheckpointError


@pytest.mark.parametrize("clock_error", [0, 3600])
def test_a_name_gives_what_was_last_saved_under_it(tmp_path, clock_error):
    save_file({"w": np.float32([1])}, name := tmp_path / "best.pt")
    os.utime(name, (then := time.time() + clock_error, then))
    assert load_checkpoint(name)["w"] == 1
    save_checkpoint({"w": Tensor([2.0])}, name)
    with pytest.warns(RuntimeWarning, match=r"It reads the newer, best\.pt\.ckpt"):
        assert load_checkpoint(name)["w"] == 2
    os.utime(name, (then + 9, then + 9))
    with pytest.warns(RuntimeWarning, match=r"It reads the newer, best\.pt\. "):
        assert load_checkpoint(name)["w"] == 1


def test_a_checksum_finds_damage(tmp_path):
    entries = {"w": Tensor(np.ones(9)), "z": Tensor(np.array(1j)), "h": Tensor([1.0], tvmops.bfloat16)}
    save_checkpoint(entries, path := tmp_path / "a.ckpt", append_dict={"note": "a"}, crc_check=True)
    assert load_checkpoint(path, crc_check=True)["z"].item() == 1j
    path.write_bytes(path.read_bytes()[:-16] + bytes(16))
    with pytest.raises(CheckpointError, match=r"a\.ckpt cannot be read: the checksum of"):
        load_checkpoint(path, crc_check=True)


def test_layers_in_a_plain_list_are_not_lost_in_silence(tmp_path, recwarn):
    net = Net()
    net.order, net.heads = [net.body, nn.ReLU()], nn.CellDict({"a": nn.Dense(2, 2)})
    save_checkpoint(net, tmp_path / "a")
    assert not recwarn.list
    net.head.stages = [[nn.Dense(2, 2)]]
    with pytest.warns(RuntimeWarning, match=r"plain list `head\.stages`.*nn\.CellList"):
        save_checkpoint(net, tmp_path / "a")


def test_appended_numbers_come_back_the_same(tmp_path):
    numbers = {"at": 1700000000.5, "rate": 0.1, "losses": [0.1, 1e-60], "steps": 2**53 + 1, "z": 0.1j}
    save_checkpoint({}, tmp_path / "a", append_dict=numbers)
    assert {name: x.tolist() for name, x in load_checkpoint(tmp_path / "a").items()} == numbers


@pytest.mark.parametrize(("values", "dtype"), [([-np.inf, 1e6], tvmops.float16), ([1, -200], tvmops.int8)])
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_value_that_its_parameter_cannot_hold(values, dtype, recwarn):
    (net := nn.Cell()).w = Parameter(Tensor([0, 0], dtype))
    load_param_into_net(net, {"w": Tensor(values[:1] * 2)})
    assert not recwarn.list
    with pytest.warns(RuntimeWarning, match=f"'w' holds .* which its {dtype} cannot"):
        load_param_into_net(net, {"w": Tensor(values)})


@pytest.mark.parametrize("name", ["a.weight", "b.weight", "model.b.weight", "again.weight"])
def test_a_tied_weight_loads_under_any_of_its_names(name):
    net = nn.Cell()
    net.a, net.b = nn.Dense(1, 1, has_bias=False), nn.Dense(1, 1, has_bias=False)
    net.b.weight, net.again = net.a.weight, net.a
    assert load_param_into_net(net, {name: Tensor([[7.0]])}) == ([], []) and net.b.weight.item() == 7


def test_the_longest_name(tmp_path):
    save_checkpoint(net := Net(), path := tmp_path / ("模" * 82 + ".ckpt"))
    load_checkpoint(path, other := Net())
    assert state(other) == state(net) and os.listdir(tmp_path) == [path.name]


def test_a_type_that_we_lack_matters_only_if_it_is_wanted(tmp_path):
    save_file({"q": np.ones(2, ml_dtypes.float8_e4m3fn), "w": np.ones(2)}, tmp_path / "a.safetensors")
    stored = next(FIXTURES.glob("mindspore*.ckpt")).read_bytes()
    (tmp_path / "b.ckpt").write_bytes(stored.partition(b"crc_num")[0].replace(b"Bool", b"Int4"))
    for file, lacking in ("a.safetensors", ["q"]), ("b.ckpt", ["flag", "on"]):
        assert load_checkpoint(tmp_path / file, filter_prefix=lacking)
        with pytest.raises(CheckpointError, match=f"'{lacking[0]}' has the type .* which tvmops lacks"):
            load_checkpoint(tmp_path / file)


def test_complex64_has_its_own_type_and_earlier_pairs_still_open(tmp_path):
    save_checkpoint({"z": Tensor(values := np.complex64([1 + 2j]))}, path := tmp_path / "a.safetensors")
    np.testing.assert_array_equal(load_file(path)["z"], values, strict=True)
    save_file({"z": np.float32([[1, 2]])}, path, {"tvmops.format": "1", "tvmops.complex.z": ""})
    np.testing.assert_array_equal(load_checkpoint(path)["z"].asnumpy(), values, strict=True)


@pytest.mark.parametrize(
    ("start", "cause"), [(b"PK\3\4abcdef", "such as torch saves"), (b"version https://git-lfs", "LFS")]
)
def test_what_is_mistaken_for_a_checkpoint(tmp_path, start, cause):
    (tmp_path / "model.safetensors").write_bytes(start)
    with pytest.raises(CheckpointError, match=cause):
        load_checkpoint(tmp_path)


def write_shards(folder, arrays):
    files = {name: f"model-{at // 2:05}.safetensors" for at, name in enumerate(arrays)}
    for file in set(files.values()):
        save_file({name: x for name, x in arrays.items() if files[name] == file}, folder / file, {"format": "pt"})
    (index := folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": files}), "utf-8-sig")
    return index


def test_shards(tmp_path):
    net = Net()
    index = write_shards(tmp_path, {name: x.asnumpy() for name, x in net.parameters_dict().items()})
    (tmp_path / "._model.safetensors.index.json").write_bytes(b"\0\5")
    for name in index, tmp_path, tmp_path / "model.safetensors":
        load_checkpoint(name, other := Net())
        assert state(other) == state(net)
    (tmp_path / "model-00001.safetensors").unlink()
    assert set(load_checkpoint(index, specify_prefix="body")) == {"body.weight", "body.bias"}
    with pytest.raises(CheckpointError, match=r"needs model-00001\.safetensors beside it"):
        load_checkpoint(index)
    wrong = {
        "lacks 'w'": {"w": "model-00000.safetensors"},
        "not within its folder": {"w": "../a"},
        "no `weight_map`": 3,
    }
    for message, files in wrong.items():
        index.write_text(json.dumps({"weight_map": files}))
        with pytest.raises(CheckpointError, match=message):
            load_checkpoint(index)


def mindspores_entry(name, array):
    def field(number, data):
        groups = [len(data) >> shift & 127 | 128 for shift in range(0, 28, 7)]
        return bytes([number << 3 | 2, *groups, 0]) + data

    tensor = b"\x08\x80\x80\x80\x02" + field(2, b"Float32") + field(3, array.tobytes())  # the shape is (2 ** 22,)
    return field(1, field(1, name.encode()) + field(2, tensor))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's figures")
@pytest.mark.parametrize("name", ["model.safetensors.index.json", "ours.ckpt", "theirs.ckpt"])
def test_loading_needs_the_weights_and_the_largest_tensor(tmp_path, name):
    arrays = dict.fromkeys("abcdef", np.ones(1 << 22, np.float32))
    if name == "ours.ckpt":
        save_checkpoint(arrays, tmp_path / name, crc_check=True)
    elif name == "theirs.ckpt":
        (tmp_path / name).write_bytes(b"".join(map(mindspores_entry, arrays, arrays.values())))
    else:
        write_shards(tmp_path, arrays)
    program = """
        import re, sys, ml_dtypes, safetensors.numpy

        def peak():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024

        before = peak()
        assert len(tvmops.load_checkpoint(sys.argv[1])) == 6
        print(peak() - before)
    """
    assert float(processes.run(program, tmp_path / name)) < 7.4 * 16  # MiB


def test_a_save_leaves_another_that_is_under_way_alone(tmp_path):
    with replacing(tmp_path / "a") as partial:
        partial.write_text("whole")
        save_checkpoint({}, tmp_path / "b")
    assert sorted(os.listdir(tmp_path)) == ["a", "b.ckpt"] and (tmp_path / "a").read_text() == "whole"


WRITERS = """
import itertools, os, random, sys, time
from pathlib import Path
from tests.train import test_files
from tvmops.compiler import records

write, read = getattr(test_files, sys.argv[1])(Path(sys.argv[2]))
write(0)
start, interrupted = time.perf_counter(), 0
write(1)
length = time.perf_counter() - start
for _ in range(int(sys.argv[3])):
    began, tell = os.pipe()
    if not (child := os.fork()):
        for number in itertools.count():
            write(number % 2)
            os.write(tell, b"1")
    os.read(began, 1)
    time.sleep(random.uniform(0, 2 * length))
    os.kill(child, 9)
    os.waitpid(child, 0)
    assert read() in (0, 1)
    interrupted += any(name.startswith(".") for name in os.listdir(sys.argv[2]))
    os.close(began), os.close(tell)
write(0)
print(interrupted, *os.listdir(sys.argv[2]))
"""


def saving(folder):
    def read():
        (value,) = {x for each in load_checkpoint(folder / "a").values() for x in np.unique(each.asnumpy())}
        return value

    return lambda value: save_checkpoint(dict.fromkeys("abc", np.full(1 << 17, value)), folder / "a"), read


def exporting(folder):
    x, nets = tvmops.ops.ones((1, 256)), [nn.Dense(256, 256, value / 256, has_bias=False) for value in range(2)]

    def read():
        (value,) = np.unique(tvmops.load(folder / "a.tvmops")(x).asnumpy())
        return value

    return lambda value: tvmops.export(nets[value], x, file_name=folder / "a.tvmops"), read


def tuning(folder):
    def write(value):
        trials = [records.Trial({"unroll": value}, 1.0)] * 99
        records.Records(folder).write(
            "a", records.Record("a machine", "row", "a kernel", {"unroll": value}, 2, 1, trials)
        )

    return write, lambda: records.Records(folder).read("a", {"unroll": (0, 1)}).changes["unroll"]


@pytest.mark.parametrize("kills", [30, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.parametrize("writer", [saving, exporting, tuning])
def test_a_killed_writer_leaves_a_whole_file_and_the_next_tidies_up(tmp_path, writer, kills):
    interrupted, *files = processes.run(WRITERS, writer.__name__, tmp_path, kills).split()
    assert len(files) == 1 and (int(interrupted) or kills < 200)
