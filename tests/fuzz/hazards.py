"""Surroundings in which a compiler's faults show: guarded memory, and schedules with random parameters."""

import contextlib
import ctypes
import mmap
import random

import numpy as np
import pytest

from tvmops import Tensor
from tvmops.compiler import link, pipeline
from tvmops.compiler.backend import Backend
from tvmops.runtime import cache, device
from tvmops.runtime.storage import leased

_GUARD_BYTES = 256
_FILLING = 0xA5


class GuardBytes:
    """Puts guard bytes round every buffer on the host, and between the temporaries of a workspace."""

    def __init__(self, patch):
        self._blocks, self._gaps, self.separates_temporaries = [], {}, False
        patch.setattr(device, "host_allocator", lambda nbytes: lambda: self._allocate(nbytes))
        pack = link.pack
        patch.setattr(link, "pack", lambda lives: self._apart(lives) if self.separates_temporaries else pack(lives))
        cache.forget_plans()

    def _allocate(self, nbytes):
        block = np.full(nbytes + 3 * _GUARD_BYTES, _FILLING, np.uint8)
        start = _GUARD_BYTES + -block.ctypes.data % _GUARD_BYTES
        inner = [(start + low, start + high) for low, high in self._gaps.get(nbytes, ())]
        self._blocks.append((block, [(0, start), *inner, (start + nbytes, block.size)]))
        return leased((block.ctypes.data + start, block), id)

    def _apart(self, temporaries):
        offsets, gaps, end = {}, [], 0
        for temporary in temporaries:
            offsets[temporary.key], used = end, end + temporary.nbytes
            end = used + _GUARD_BYTES + -used % _GUARD_BYTES
            gaps.append((used, end))
        end += 1_000_003 if gaps else 0  # a size that no tensor has, by which `_allocate` knows it
        self._gaps = {end: gaps}
        return offsets, end

    def check(self):
        blocks, self._blocks = self._blocks, []
        for block, guards in blocks:
            assert all((block[low:high] == _FILLING).all() for low, high in guards), "a kernel wrote outside a buffer"


def against_a_wall(array):
    """A tensor whose last element is followed by a page that cannot be read."""
    room = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, room + mmap.PAGESIZE), np.uint8)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(pages.ctypes.data + room), mmap.PAGESIZE, 0)
    placed = pages[room - array.nbytes : room].view(array.dtype).reshape(array.shape)
    placed[...] = array
    return Tensor.from_numpy(placed)


@contextlib.contextmanager
def fresh_plans(seed=None):
    """Plans are made anew within this; with a `seed`, from random points of each schedule's space."""
    choose, schedule = random.Random(seed).choice, Backend.schedule

    def at_random(backend, kernel, overrides=None):
        usual = schedule(backend, kernel, overrides)
        space = usual.schedule.space(usual.kernel, backend.device.machine)
        return schedule(backend, kernel, {name: choose(values) for name, values in space.items()})

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "_plans", type(pipeline._plans)())
        if seed is not None:
            patch.setattr(Backend, "schedule", at_random)
        yield
