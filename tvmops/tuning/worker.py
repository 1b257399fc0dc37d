"""A process that runs calls for the tuner. When one crashes or hangs, the next call gets a new process.

Not `multiprocessing`: its fork cannot use CUDA, and its spawn would run the user's script a second time.
"""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

import cloudpickle

T = TypeVar("T")
_START_SECONDS = 120
_BOOT = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"


class CallFailed(Exception):
    """The call raised, crashed or hung."""


class Worker:
    """`prepare` runs first in each new process."""

    def __init__(self, prepare: Callable[[], object] = int) -> None:
        self._prepare = prepare
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None

    def start(self) -> None:
        if self._running is not None:
            return
        ours, theirs = Pipe()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "TVMOPS_CACHE_ONLY": "0"},
            )
        self._running = process, ours
        try:
            self.call(self._prepare, _START_SECONDS)
        except CallFailed as error:
            raise RuntimeError(f"tune: a worker process could not start: {error}") from None

    def call(self, function: Callable[[], T], timeout: float) -> T:
        self.start()
        assert self._running is not None
        process, connection = self._running
        try:
            connection.send_bytes(cloudpickle.dumps(function))
            if not connection.poll(timeout):
                self.close()
                raise CallFailed(f"it did not finish in {timeout:.0f} s")
            succeeded, value = connection.recv()
        except (EOFError, OSError):
            self.close()
            raise CallFailed(f"it ended its process with status {process.returncode}") from None
        if not succeeded:
            self.close()  # after an error, a GPU's context may be of no more use
            raise CallFailed(value)
        return value

    def close(self) -> None:
        if self._running is not None:
            (process, connection), self._running = self._running, None
            process.kill()
            process.wait()
            connection.close()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def serve(descriptor: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the tuner's to handle
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    with Connection(descriptor) as connection, contextlib.suppress(EOFError, OSError):
        while True:
            request = connection.recv_bytes()
            try:
                reply = True, cloudpickle.loads(request)()
            except Exception as error:
                reply = False, f"{type(error).__name__}: {error}"
            connection.send(reply)
