"""The kernel cache: binaries on disk under the hash of all that they depend on, and those loaded in this process."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import os
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import _settings
from .._host import toolchain_lock
from .store import Store

_LOADED_KEPT = 2048  # plans hold on to their own kernels
_GENERATOR_PACKAGES = ("codegen", "schedules")
# Those that the two packages import.
_GENERATOR_IR_MODULES = (
    "abi",
    "costs",
    "dtypes",
    "formulas",
    "kernel",
    "machine",
    "sizes",
    "winograd",
    "word_products",
)

on_clear: list[Callable[[], object]] = []


class CacheStats(NamedTuple):
    """Counts of kernels in this process."""

    compiled: int = 0
    disk_hits: int = 0


stats = CacheStats()


class Refused(RuntimeError):
    """A device will not load this binary."""


class Bundle:
    """Binaries that came with a model, by key. While it lives, they are found before those on disk."""

    def __init__(self, binaries: Mapping[str, bytes] = {}) -> None:
        self.binaries = dict(binaries)
        with toolchain_lock:
            _bundles.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.binaries,)


_bundles: weakref.WeakSet[Bundle] = weakref.WeakSet()


def key_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def generator_files() -> list[Path]:
    """Every file that decides what code a kernel becomes."""
    package = Path(__file__).parent.parent
    files = [file for name in _GENERATOR_PACKAGES for file in sorted((package / name).rglob("*"))]
    files += [package / "ir" / f"{name}.py" for name in _GENERATOR_IR_MODULES]
    return [file for file in files if file.is_file() and file.parent.name != "__pycache__"]


@functools.cache
def generator_identity() -> str:
    """Changes with the source of the code generator and of the schedules, and with TVM's version."""
    digest = hashlib.sha256()
    for file in generator_files():
        digest.update(file.read_bytes())
    # Read from the folder's name: importing TVM to ask would cost a second.
    tvm = importlib.util.find_spec("tvm")
    installed = Path(tvm.origin).parent.parent.glob("apache_tvm-*-info") if tvm and tvm.origin else ()
    return key_of(digest.hexdigest(), sorted(folder.name for folder in installed))


class KernelCache:
    """Use it while holding `toolchain_lock`."""

    def __init__(self, folder: Path) -> None:
        self.store = Store(folder)
        self._loaded: OrderedDict[tuple[str, object], Any] = OrderedDict()
        self._support: dict[str, bytes] = {}

    def kernels(
        self, keys: Sequence[str], build: Callable[[str], bytes], load: Callable[[bytes], Any]
    ) -> dict[str, Any]:
        """The loaded kernel for each key, from memory, from disk, or built now."""
        global stats
        found = {key: self._loaded.pop((key, load)) for key in keys if (key, load) in self._loaded}
        try:
            for key in keys:
                if key not in found and (binary := self._read(key)) is not None:
                    with contextlib.suppress(Refused):  # it is built again
                        found[key] = load(binary)
                        stats = stats._replace(disk_hits=stats.disk_hits + 1)
            for key, binary in self._built([key for key in keys if key not in found], build):
                found[key] = load(binary)
                stats = stats._replace(compiled=stats.compiled + 1)
        finally:
            self._loaded.update({(key, load): kernel for key, kernel in found.items()})
            while len(self._loaded) > _LOADED_KEPT:
                self._loaded.popitem(last=False)
        return found

    def support(self, key: str, build: Callable[[], bytes]) -> bytes:
        """A binary of the runtime's own, which does not count as a kernel."""
        if key not in self._support:
            self._support[key] = self._read(key) or dict(self._built([key], lambda _: build()))[key]
        return self._support[key]

    def remembered(self, key: str, fact: bytes) -> bytes:
        """`fact`, which is kept like a binary of the runtime's. For an empty one, what was kept, if anything."""
        if key not in self._support and (known := fact or self._read(key)):
            if fact and fact != self.store.read(key):
                self.store.write(key, fact)
            self._support[key] = known
        return self._support.get(key, b"")

    def binaries(self, keys: Sequence[str], build: Callable[[str], bytes]) -> dict[str, bytes]:
        """The binary for each key, and those of the runtime's own that are in use."""
        global stats
        found = {key: binary for key in keys if (binary := self._read(key)) is not None}
        built = dict(self._built([key for key in keys if key not in found], build))
        stats = stats._replace(compiled=stats.compiled + len(built))
        return dict(sorted({**self._support, **found, **built}.items()))

    def _read(self, key: str) -> bytes | None:
        bundled = (bundle.binaries[key] for bundle in _bundles if key in bundle.binaries)
        return next(bundled, None) or self.store.read(key)

    def _built(self, keys: Sequence[str], build: Callable[[str], bytes]) -> Iterator[tuple[str, bytes]]:
        if not keys:
            return
        if _settings.flag("TVMOPS_CACHE_ONLY"):
            raise RuntimeError(
                f"kernel {keys[0][:12]} is not in the cache at {self.store.folder}, and TVMOPS_CACHE_ONLY forbids "
                "compiling it. Run the program once without that variable."
            )
        from .builds import build_all

        for key, binary in build_all(keys, build):
            self.store.write(key, binary)
            yield key, binary

    def clear(self) -> None:
        self.store.clear()
        self._loaded.clear()
        self._support.clear()


@functools.cache
def _cache_at(folder: str) -> KernelCache:
    if not folder:
        import platformdirs

        folder = platformdirs.user_cache_dir("tvmops")
    return KernelCache(Path(folder).expanduser().absolute())


def current() -> KernelCache:
    return _cache_at(os.environ.get("TVMOPS_CACHE_DIR", ""))


def clear() -> None:
    with toolchain_lock:
        current().clear()
        forget_plans()


def forget_plans() -> None:
    """Make the next call of everything schedule its kernels again."""
    with toolchain_lock:
        for callback in on_clear:
            callback()
