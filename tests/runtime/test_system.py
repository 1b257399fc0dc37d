"""Other systems, as far as their files and their names show them."""

import ctypes

import pytest

from tests import processes
from tvmops import _system

MOUNT = "30 20 0:26 {} /sys/fs/cgroup{} rw,nosuid shared:4 - {} cgroup {}"
V2, V1 = MOUNT.format("/", "", "cgroup2", "rw"), MOUNT.format("{}", "/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")


def quota(folder, microseconds):
    return {f"cpu,cpuacct/{folder}cpu.cfs_quota_us": microseconds, f"cpu,cpuacct/{folder}cpu.cfs_period_us": 100000}


@pytest.fixture
def system(tmp_path, monkeypatch):
    def lay_out(groups, mounts, files, **others):
        named = {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts, **others}
        for name, text in (named | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(_system, "ROOT", tmp_path)
    monkeypatch.setattr(_system, "allowed_cores", lambda: set(range(64)))
    monkeypatch.setattr(_system, "_quota", _system._quota.__wrapped__)
    return lay_out


@pytest.mark.parametrize(
    ("groups", "mounts", "files", "cores"),
    [
        ("0::/", V2, {"cpu.max": "250000 100000"}, 3),
        ("0::/", V2, {"cpu.max": "max 100000"}, 64),
        ("0::/pod/job", V2, {"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        ("0::/pod/job", V2, {"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "50000 100000"}, 1),
        ("0::/../other", V2, {"cpu.max": "200000 100000"}, 2),
        ("4:cpu,cpuacct:/docker/a\n3:cpuset:/", V1.format("/docker/a"), quota("", 200000), 2),
        ("4:cpu,cpuacct:/a/b\n0::/", f"{V1.format('/')}\n{V2}", quota("a/", 500000) | quota("a/b/", -1), 5),
        ("", "", {}, 64),
    ],
)
def test_cpu_quotas(system, groups, mounts, files, cores):
    system(groups, mounts, files)
    assert _system.usable_cores() == cores


def test_a_parents_memory_limit(system):
    files = {"pod/memory.max": 5000, "pod/memory.stat": "anon 1000", "pod/job/memory.max": "max"}
    system("0::/pod/job", V2, files, **{"proc/meminfo": "MemAvailable: 900 kB"})
    assert _system.available_bytes() == 4000


def test_a_processor_as_macos_describes_it(system, monkeypatch):
    answers = {"l1dcachesize": 128 << 10, "l2cachesize": 12 << 20, "cpusperl2": 4}
    answers = {f"hw.perflevel0.{name}": bytes(ctypes.c_int64(value)) for name, value in answers.items()}
    monkeypatch.setattr(_system, "_sysctl", (answers | {"machdep.cpu.brand_string": b"Apple M1\0"}).get)
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    assert _system.processor.__wrapped__() == ("aarch64", "Apple M1", set(), {1: 128 << 10, 2: 3 << 20, 3: 12 << 20})


@pytest.mark.compiles
def test_the_launcher_builds_for_macos(monkeypatch):
    from tvmops.codegen.launcher import write_launcher
    from tvmops.codegen.llvm import LlvmBuilder
    from tvmops.ir.machine import ISAS

    monkeypatch.setattr(_system, "this", _system.SYSTEMS["darwin"])
    write_launcher(b := LlvmBuilder(ISAS["neon"]))
    assert b.object_code()[:8] == bytes.fromhex("cffaedfe0c000001")  # Mach-O for arm64


def test_windows_gets_one_clear_error():
    program = "import os, sys, tempfile; sys.platform = 'win32'; del os.sysconf, os.register_at_fork; import tvmops"
    errors = processes.start(program, prelude="").communicate(timeout=600)[1]
    assert errors.splitlines()[-1].startswith("ImportError: tvmops runs on Linux and macOS, and this system is win32")
