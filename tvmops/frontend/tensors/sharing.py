"""Copy on write. A tensor and its views read one block, until one of them is written or its memory is handed out.

Both begin with `Storage.touch`. A storage becomes a `_Sharing` one when it is first viewed and a plain one again when
it has a block to itself, so tensors without views pay nothing.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from ... import _errors, _settings, prims
from ...compiler.backend import Backend
from ...compiler.pipeline import plan_for
from ...compiler.targets import backend_for
from ...ir.graph import Graph, Node, Origin, as_origin
from ...runtime import cache
from ...runtime.device import HOST
from ...runtime.plan import Plan
from ...runtime.storage import Storage, leased
from .spec import Spec, spec_of

_BYTES_PER_COPY = 1 << 15  # starting a copy takes as long as moving this many
_SPARSE = 8  # a block is given up when what still views it is this many times cheaper to copy
_OUR_FILES = os.path.dirname(_errors.__file__) + os.sep, "<tvmops"
_sparse_blocks: set[weakref.ref[_SharedBlock]] = set()
_lock = threading.RLock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)


class _SharedBlock:
    """It lives as long as its windows do."""

    __slots__ = ("owner", "nbytes", "tensors", "cost", "sparse_below", "__weakref__")

    def __init__(self, owner: Storage, nbytes: int) -> None:
        self.owner, self.nbytes = owner, nbytes
        self.tensors: dict[int, Callable[[], Any]] = {}  # weak references, by the id of each window
        self.cost = 0  # of a copy for each window, in bytes
        self.sparse_below = nbytes // _SPARSE

    def evict(self, staying: Storage | None = None, may_launch: bool = True) -> None:
        """Give the tensors memory of their own."""
        for reference in list(self.tensors.values()):
            storage = getattr(reference(), "_storage", None)
            is_here = isinstance(storage, _Sharing) and storage.window.block is self and storage is not staying
            if is_here and (may_launch or type(storage) is _Sharing):
                storage.separate()  # type: ignore[union-attr]


class _Window:
    """The part of a block that one tensor reads. It can be a plan's input."""

    __slots__ = ("block", "address", "tensor", "spec", "cost")

    def __init__(self, block: _SharedBlock, address: int, tensor: Any, spec: Spec) -> None:
        self.block, self.address, self.spec = block, address, spec
        block.tensors[id(self)] = self.tensor = weakref.ref(tensor)
        self.cost = spec.nbytes + _BYTES_PER_COPY
        block.cost += self.cost

    def __del__(self, is_exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        block = self.block
        del block.tensors[id(self)]
        block.cost -= self.cost
        if block.cost <= block.sparse_below and block.tensors and not is_exiting():
            _give_up(block, sys._getframe().f_back)


class _CopiedSpan:
    """The window of a strided view whose `block` is a Storage of its own."""

    __slots__ = ("block", "address", "tensor", "spec")

    def __init__(self, block: Storage, tensor: Any) -> None:
        self.block, self.address, self.tensor, self.spec = block, block.address, weakref.ref(tensor), tensor._spec


def _give_up(block: _SharedBlock, caller: FrameType | None) -> None:
    """Called by a finalizer, which must not compile, wait or interrupt an op. What it leaves, the next view does."""
    if not _is_computing(caller) and _lock.acquire(blocking=False):
        try:
            with contextlib.suppress(MemoryError, RuntimeError):  # a forked child cannot use its parent's GPU
                block.evict(may_launch=False)
        finally:
            _lock.release()
    _sparse_blocks.add(weakref.ref(block))


class _Sharing(Storage):
    __slots__ = ()
    window: _Window

    def touch(self) -> None:
        with _lock:
            if isinstance(self, _Sharing):  # another thread may have been first
                self._make_writable()
        Storage.touch(self)

    def _make_writable(self) -> None:
        """Either the others leave the block or this one does, whichever copies less."""
        block, spec = self.window.block, self.window.spec
        if spec.strided is None and spec.nbytes == block.nbytes:
            if block.cost - _BYTES_PER_COPY < 2 * spec.nbytes and not _are_others_computing():
                block.evict(staying=self)
            if len(block.tensors) == 1:
                self._take_over(block.owner)
                del self.window
                return
        self.separate()

    def separate(self) -> None:
        window = self.window
        tensor, spec = window.tensor(), window.spec
        self.span = window
        self._take_over(copied(spec, window))
        if tensor is not None and tensor._storage is self:
            tensor._spec = spec_of(spec.shape, spec.dtype, spec.memory)
        del self.window
        # An op that starts from now on sees the new memory. One that has started may still read the old.
        if not _are_others_computing():
            del self.span

    def _take_over(self, owner: Storage) -> None:
        self.address, self.block, self.release, owner.release = owner.address, owner.block, owner.release, id
        self.__class__ = Storage  # type: ignore[assignment]


class _Strided(_Sharing):
    """A plan that knows the strides reads its `span`. Whoever asks for its address gets that of a contiguous copy."""

    __slots__ = ()

    def __getattr__(self, name: str) -> int:
        if name != "address":
            raise AttributeError(name)
        with _lock:
            if type(self) is _Strided:
                self.separate()
        return self.address


def _is_computing(frame: FrameType | None) -> bool:
    while frame is not None and not frame.f_code.co_filename.startswith(_OUR_FILES):
        frame = frame.f_back
    return frame is not None


def _are_others_computing() -> bool:
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return any(map(_is_computing, frames.values()))


def strided_input(spec: Spec) -> Node:
    """A strided tensor in a graph. The node's operand is a placeholder for the span."""
    assert spec.strided is not None
    strides, start, span = spec.strided
    return prims.as_strided(prims.placeholder((span,), spec.dtype), spec.shape, strides, start)


@functools.lru_cache(maxsize=256)
def _copying_plan(spec: Spec, backend: Backend, kernels: object) -> Plan:
    with as_origin(Origin("contiguous", _errors.CallingLine(*_errors.user_line()))):
        view = strided_input(spec)
    return plan_for(Graph(view.inputs, (view,)), backend, True)


cache.on_clear.append(_copying_plan.cache_clear)
_settings.on_device_change.append(_copying_plan.cache_clear)


def copied(spec: Spec, source: Any) -> Storage:
    """A contiguous copy of the elements from `source.address` on."""
    memory = spec.memory
    assert memory is not None
    if spec.strided is None:
        target = memory.allocator(spec.nbytes)()
        memory.copy(source, target, spec.nbytes)
        return target
    settings = _settings.current
    device = ("CPU", settings.device_id) if memory is HOST else ("GPU", memory.dlpack_device[1])
    return _copying_plan(spec, backend_for(*device, settings.threads), cache.current()).run([source])[0]


def on_copied_span(view: Any, span: Storage) -> Storage:
    """The storage of a strided `view` that has `span` to itself."""
    storage = _Strided()
    storage.window = storage.span = _CopiedSpan(span, view)  # type: ignore[assignment]
    storage.block, storage.release = span.block, id
    return storage


def _window_of(tensor: Any, spec: Spec) -> _Window | None:
    """None if code outside tvmops can change the tensor."""
    storage = tensor._storage
    if spec.strided is not None:
        return storage.span
    if type(storage) is Storage:
        block = _SharedBlock(leased(storage.block, storage.release), spec.nbytes)
        storage.window = _Window(block, storage.address, tensor, spec)
        storage.release, storage.__class__ = id, _Sharing
        if storage.is_shared:  # asked last, so that a thread that lends it just now is either seen or made to wait
            _Sharing._make_writable(tensor._storage)
            return None
    return storage.window


def share(base: Any, base_spec: Spec, view: Any, offset: int) -> None:
    """Give `view` the memory of `base` from `offset` bytes on, or a copy where sharing it is not safe."""
    spec = view._spec
    with _lock:
        if (origin := _window_of(base, base_spec)) is not None:
            block = origin.block
            window = _Window(block, origin.address + offset, view, spec)
            if spec.strided is None:
                storage = _Sharing()
                storage.address = window.address
            else:
                storage = _Strided()
                storage.span = window
            storage.window, storage.block, storage.release = window, block.owner.block, id
            view._storage = storage
            if _sparse_blocks:
                _give_up_sparse_blocks(sparing=block)
            return
    view._storage = copied(spec, leased((base._storage.address + offset, base), id))
    view._spec = spec_of(spec.shape, spec.dtype, spec.memory)


def _give_up_sparse_blocks(sparing: _SharedBlock) -> None:
    """The block that is being viewed has to wait, since the caller relies on its tensor's spec."""
    for reference in list(_sparse_blocks):
        if (block := reference()) is not sparing:
            _sparse_blocks.discard(reference)
            with contextlib.suppress(MemoryError, RuntimeError):  # the views stay as they are
                if block is not None:
                    block.evict()
