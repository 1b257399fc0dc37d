"""Blocks of memory, and the pool of host memory that they come from and go back to."""

from __future__ import annotations

import functools
import itertools
import mmap
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from .._system import advise_huge_pages, available_bytes, physical_bytes

Block = tuple[int, Any]  # the address, and the object that owns the memory
ALIGNMENT = 64
_LARGE = 1 << 18
_SHELF_BYTES = 1 << 20
_HUGE_PAGE = 1 << 21
_WORTH_ASKING = 1 << 28
_MIN_IDLE_LIMIT = 64 << 20
_MAX_IDLE_LIMIT = physical_bytes() // 8


class Storage:
    """One tensor's memory on some device. Dropping it hands the block to `release`."""

    __slots__ = ("address", "block", "release", "lender", "version", "window", "span")
    address: int
    block: Block
    release: Callable[[Block], object]
    # The rest are set only when needed, since a Storage is made for every result.
    lender: Callable[[], object]  # returns something while NumPy or DLPack can reach the memory
    version: int
    window: Any  # its part of a block that it shares with other tensors
    span: Any  # the window that it had, while a kernel may be reading that

    def __del__(self) -> None:
        self.release(self.block)

    @property
    def is_shared(self) -> bool:
        """Whether code outside tvmops may read or write the memory."""
        return hasattr(self, "lender") and self.lender() is not None

    def touch(self) -> None:
        """Call this before the contents change. It may give the storage another address."""
        self.version = getattr(self, "version", 0) + 1


def leased(block: Block, release: Callable[[Block], object]) -> Storage:
    storage = Storage()
    storage.address, storage.block, storage.release = block[0], block, release
    return storage


def borrowed(address: int, owner: object) -> Storage:
    """Host memory that belongs to `owner`."""
    storage = leased((address, owner), id)
    storage.lender = lambda: owner
    return storage


class _Loan:
    """The base of every array that shares a Storage; it keeps the block out of the pool."""

    def __init__(self, storage: Storage, nbytes: int) -> None:
        self.storage, self.nbytes = storage, nbytes

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return {"data": (self.storage.address, False), "shape": (self.nbytes,), "typestr": "|u1", "version": 3}


def as_array(storage: Storage, shape: tuple[int, ...], dtype: np.dtype[Any], nbytes: int) -> np.ndarray[Any, Any]:
    """An array that shares host memory."""
    loan = storage.lender() if hasattr(storage, "lender") else None
    if not isinstance(loan, _Loan):
        is_borrowed, loan = loan is not None, _Loan(storage, nbytes)
        if not is_borrowed:
            storage.lender = weakref.ref(loan)
    storage.touch()
    return np.asarray(loan).view(dtype).reshape(shape)


def size_class(nbytes: int) -> int:
    """Rounds up by at most a quarter, so that blocks serve tensors of similar sizes."""
    step = max(ALIGNMENT, 1 << max(nbytes - 1, 1).bit_length() >> 3)
    return max(1, -(-nbytes // step)) * step


@functools.cache
def _small_allocator(size: int) -> Callable[[], Storage]:
    # A deque is atomic and drops its oldest block when full, so this needs neither a lock nor bookkeeping.
    shelf: deque[Block] = deque(maxlen=min(256, _SHELF_BYTES // size))
    take, release = shelf.pop, shelf.append

    def allocate() -> Storage:
        try:
            block = take()
        except IndexError:
            owner = np.empty(size + ALIGNMENT, np.uint8)
            block = -(-owner.__array_interface__["data"][0] // ALIGNMENT) * ALIGNMENT, owner
        storage = Storage()
        storage.address = block[0]
        storage.block = block
        storage.release = release
        return storage

    allocate.shelf = take, release  # type: ignore[attr-defined]  # lets generated code save the call
    return allocate


class BlockPool:
    """Keeps freed blocks for reuse, at most as many bytes as were ever in use at once, within fixed limits.

    `obtain(size)` makes a block, or raises MemoryError. A block that leaves the pool goes to `free`, and is dropped.
    """

    def __init__(
        self, obtain: Callable[[int], Block], max_idle_bytes: int, free: Callable[[Block], object] = id
    ) -> None:
        self._obtain, self._max_idle, self._free = obtain, max_idle_bytes, free
        self._returned: deque[tuple[int, Block]] = deque()
        self._idle: dict[int, list[Block]] = {}  # by size, least recently used first
        self.idle_bytes = self.live_bytes = 0
        self._peak_bytes = _MIN_IDLE_LIMIT  # kept here: blocks still return when this module's globals are gone
        self._renew_lock()
        os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    def allocator(self, size: int) -> Callable[[], Storage]:
        release = functools.partial(self._give, size)
        return lambda: leased(self._take(size), release)

    def _take(self, size: int) -> Block:
        with self._lock:
            self._shelve()
            if size in self._idle:
                block = self._pop(size)
            else:
                self._trim(self._idle_limit() - size)
                try:
                    block = self._obtain(size)
                except MemoryError:
                    self._trim(0)
                    block = self._obtain(size)
            self.live_bytes += size
            self._peak_bytes = max(self._peak_bytes, self.live_bytes)
            return block

    def _give(self, size: int, block: Block) -> None:
        # The garbage collector may call this while the same thread holds the lock.
        self._returned.append((size, block))
        if self._lock.acquire(blocking=False):
            try:
                self._shelve()
                self._trim(self._idle_limit())
            finally:
                self._lock.release()

    def drop_idle(self) -> None:
        """After freeing blocks whose sizes will not be asked for again."""
        with self._lock:
            self._shelve()
            self._trim(0)

    def _idle_limit(self) -> int:
        return min(self._peak_bytes, self._max_idle)

    def _shelve(self) -> None:
        while self._returned:
            size, block = self._returned.popleft()
            self._idle[size] = blocks = self._idle.pop(size, [])
            blocks.append(block)
            self.idle_bytes += size
            self.live_bytes -= size

    def _pop(self, size: int) -> Block:
        block = self._idle[size].pop()
        if not self._idle[size]:
            del self._idle[size]
        self.idle_bytes -= size
        return block

    def _trim(self, limit: int) -> None:
        while self._idle and self.idle_bytes > limit:
            self._free(self._pop(next(iter(self._idle))))


# Blocks that all start on a page would compete for the same cache sets.
_staggers = itertools.cycle(range(0, 16 * 1088, 1088))


def prefer_huge_pages(address: int, nbytes: int) -> None:
    """For memory that is yet to be written: its whole huge pages then take one fault each, rather than 512."""
    skip = -address % _HUGE_PAGE
    if nbytes - skip >= _HUGE_PAGE:
        advise_huge_pages(address + skip, (nbytes - skip) // _HUGE_PAGE * _HUGE_PAGE)


def _map_pages(size: int) -> Block:
    huge, stagger = size >= _HUGE_PAGE, next(_staggers)
    try:
        if size >= _WORTH_ASKING and size > available_bytes():
            raise OSError  # Linux would grant it, and kill the process when it is used
        pages = mmap.mmap(-1, size + stagger + huge * _HUGE_PAGE, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    except (OSError, OverflowError) as error:
        raise MemoryError(f"cannot allocate {size / 2**30:,.2f} GiB. Use smaller tensors or free some.") from error
    address = np.frombuffer(pages, np.uint8).__array_interface__["data"][0]
    skip = -address % _HUGE_PAGE if huge else 0
    if huge:
        prefer_huge_pages(address + skip, size)
    return address + skip + stagger, pages


host_pool = BlockPool(_map_pages, _MAX_IDLE_LIMIT)


def host_allocator(nbytes: int) -> Callable[[], Storage]:
    """A function that returns uninitialised host memory of at least `nbytes`, aligned to a cache line."""
    size = size_class(nbytes)
    return _small_allocator(size) if size < _LARGE else host_pool.allocator(size)
