import errno
import os
import shutil
import signal
import stat
import threading
import weakref

import numpy as np
import pytest

import tvmops
from tests.processes import finish, run, start
from tvmops import Tensor
from tvmops.runtime import cache, cpu
from tvmops.runtime.store import Store

pytestmark = pytest.mark.compiles
KEY = "ab" * 32
REPORT = "check(); import sys; print(*tvmops.cache.stats(), 'tvm' in sys.modules)"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty cache for this process."""
    monkeypatch.setenv("TVMOPS_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("TVMOPS_CACHE_ONLY", raising=False)
    monkeypatch.setattr(cache, "_bundles", weakref.WeakSet())  # other tests' models may not be collected yet
    restart()
    yield tmp_path / "cache"
    restart()


def restart():
    """Forget all that a new process would not know."""
    cache._cache_at.cache_clear()
    for callback in cache.on_clear:
        callback()


def counts():
    """Run one kernel, and return how many were compiled and how many loaded."""
    before = tvmops.cache.stats()
    assert (Tensor([5.0, 3.0]) - Tensor([1.0, 7.0])).tolist() == [4, -4]
    return tuple(np.subtract(tvmops.cache.stats(), before))


def test_second_process_compiles_nothing_and_needs_neither_tvm_nor_a_path(tmp_path):
    assert run(REPORT, TVMOPS_CACHE_DIR=tmp_path, PATH="") == "1 0 True"
    assert run(REPORT, TVMOPS_CACHE_DIR=tmp_path, PATH="", TVMOPS_CACHE_ONLY=1) == "0 1 False"


@pytest.mark.skipif(shutil.which("cc") is None, reason="needs a C compiler")
def test_system_linker_stands_in_for_orcjit(tmp_path):
    run("import sys; sys.modules['tvm_ffi_orcjit'] = None; check(); check(1 << 20)", TVMOPS_CACHE_DIR=tmp_path)


def test_cache_only_makes_a_miss_an_error(folder, monkeypatch):
    monkeypatch.setenv("TVMOPS_CACHE_ONLY", "1")
    with pytest.raises(RuntimeError, match="TVMOPS_CACHE_ONLY forbids"):
        counts()


@pytest.mark.parametrize(
    "damage",
    [
        lambda own, other: own[: len(own) // 2],
        lambda own, other: b"",
        lambda own, other: bytes(len(own)),
        lambda own, other: own[:-99] + bytes([own[-99] ^ 1]) + own[-98:],
        lambda own, other: other,
    ],
    ids=["truncated", "empty", "zeroed", "one bit", "another entry"],
)
def test_damaged_entries_are_rebuilt(folder, damage):
    assert counts() == (1, 0)
    entries = {path: path.read_bytes() for path in folder.iterdir()}
    first, *rest = entries.values()
    for (path, own), other in zip(entries.items(), [*rest, first], strict=True):
        path.write_bytes(damage(own, other))
    restart()
    assert counts() == (1, 0)
    restart()
    assert counts() == (0, 1)


def test_entry_of_another_processor_is_not_loaded(folder, monkeypatch):
    features = cpu.features()
    with monkeypatch.context() as patched:
        patched.setattr(cpu, "features", lambda: features | {"from_the_future"})
        cpu._identity.cache_clear()
        assert counts() == (1, 0)
    cpu._identity.cache_clear()
    restart()
    assert counts() == (1, 0)


def test_edited_helper_gives_the_new_result(tmp_path):
    program = "tvmops.set_context(mode=0); print(tvmops.jit(lambda x: helper(x))(Tensor([3.0, 4.0])).tolist())"
    for body, expected in ("x + x", "[6.0, 8.0]"), ("x * x", "[9.0, 16.0]"):
        assert run(f"helper = lambda x: {body}\n{program}", TVMOPS_CACHE_DIR=tmp_path) == expected


def test_folder_that_cannot_be_made_warns_once(folder, monkeypatch):
    folder.write_text("a file in the way")
    with pytest.warns(RuntimeWarning, match="cannot be written") as warnings:
        assert counts() == (1, 0)
        assert (Tensor([2.0, 3.0]) * Tensor([4.0, 5.0])).tolist() == [8, 15]
    assert len(warnings) == 1


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_failed_write_leaves_nothing_behind(folder, monkeypatch, code):
    def refuse(*args):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.warns(RuntimeWarning, match=os.strerror(code)):
        assert counts() == (1, 0)
    assert list(folder.iterdir()) == []


def test_kill_in_mid_write(folder):
    killed = start("import os; os.replace = lambda *_: os.kill(os.getpid(), 9); check()", TVMOPS_CACHE_DIR=folder)
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    (partial,) = folder.iterdir()
    os.utime(partial, (0, 0))
    assert counts() == (1, 0)
    assert not partial.exists()


@pytest.mark.parametrize("count", [3, pytest.param(16, marks=pytest.mark.slow)])
def test_processes_share_an_empty_cache(folder, count):
    for process in [start("check()", TVMOPS_CACHE_DIR=folder) for _ in range(count)]:
        assert finish(process) == ("", "")
    assert len(list(folder.iterdir())) == 2  # the kernel and the launcher
    assert counts() == (0, 1)


def test_clearing_while_in_use(folder):
    done = threading.Event()

    def keep_clearing():
        while not done.wait(0.01):
            tvmops.cache.clear()
            shutil.rmtree(folder, ignore_errors=True)

    net, x = tvmops.jit(lambda x: x * x), Tensor([2.0, 3.0])
    net(x)
    clearer = threading.Thread(target=keep_clearing)
    clearer.start()
    try:
        for _ in range(5):
            counts()
            assert net(x).tolist() == [4, 9]
    finally:
        done.set()
        clearer.join()


def test_clear_removes_only_our_files(folder):
    counts()
    others = {folder / "notes.txt", folder / "my.kernel"}
    for path in others:
        path.write_text("mine")
    tvmops.cache.clear()
    assert set(folder.iterdir()) == others
    assert counts() == (1, 0)


def test_least_recently_used_goes_first(tmp_path, monkeypatch):
    monkeypatch.setenv("TVMOPS_CACHE_MAX_MB", "1")
    store, keys = Store(tmp_path), [f"{number:064x}" for number in range(5)]
    (tmp_path / "big.bin").write_bytes(bytes(2 << 20))
    for age, key in enumerate(keys[:4]):
        store.write(key, bytes(230_000))
        os.utime(store._path(key), (age, age))
    assert store.read(keys[0])
    store.write(keys[4], bytes(230_000))
    assert [store.read(key) is not None for key in keys] == [True, False, True, True, True]
    assert (tmp_path / "big.bin").exists()


def test_bad_size_limit_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("TVMOPS_CACHE_MAX_MB", "lots")
    with pytest.raises(ValueError, match="TVMOPS_CACHE_MAX_MB is 'lots'"):
        Store(tmp_path).write(KEY, b"code")


def test_folder_is_private_and_an_open_one_is_not_trusted(folder):
    counts()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    restart()
    with pytest.warns(RuntimeWarning, match="other users can write to it"):
        assert counts() == (1, 0)


def test_entry_that_others_can_write_or_that_is_no_file_is_not_read(tmp_path):
    store = Store(tmp_path)
    store.write(KEY, b"code")
    assert store.read(KEY) == b"code"
    store._path(KEY).chmod(0o666)
    assert store.read(KEY) is None
    store._path(KEY).unlink()
    os.mkfifo(store._path(KEY))
    assert store.read(KEY) is None


def test_new_sizes_and_numbers_rarely_compile(folder, graph_mode):
    net = tvmops.jit(lambda x, y: tvmops.ops.softmax(x * 0.5 + y))
    before = tvmops.cache.stats().compiled
    for batch in range(1, 201):
        net(Tensor(np.ones((batch, 48), np.float32)), Tensor(np.ones(48, np.float32)))
    assert tvmops.cache.stats().compiled - before <= 4
    scaled, x, before = tvmops.jit(lambda x, s: x * s), Tensor([1.0, 2.0]), tvmops.cache.stats().compiled
    for number in range(100):
        assert scaled(x, number / 4).tolist() == [number / 4, number / 2]
    assert tvmops.cache.stats().compiled - before <= 2
