"""Loads the rows of an epoch, here or in worker processes."""

from __future__ import annotations

import collections
import itertools
import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import cloudpickle

from .. import _system
from .._system import usable_cores
from . import config
from ._stages import Job, Row, RowError, Stage, loaded

_pipeline: Stage  # in a worker


def _worker_count(stage: Stage) -> int:
    """0 for none."""
    stages = list(stage.upstream())
    asked = [each.workers for each in stages if each.workers is not None]
    if not asked and any(each.decodes for each in stages) and not stage.involves_users_code:
        asked = [config.get_num_parallel_workers()]
    is_ruled_out = 0 in asked or multiprocessing.current_process().daemon
    return 0 if is_ruled_out or max(asked, default=1) < 2 else min(max(asked), usable_cores())


def _leave_with_parent(parent: Any) -> None:
    parent.join()
    os._exit(1)


def _start_worker(stage: Stage | bytes) -> None:
    global _pipeline
    _pipeline = cloudpickle.loads(stage) if isinstance(stage, bytes) else stage
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, args=(multiprocessing.parent_process(),), daemon=True).start()


def _load(job: Job) -> Row:
    return loaded(_pipeline, job)


def rows(stage: Stage, jobs: Iterator[Job]) -> Generator[Row, None, None]:
    if not (count := _worker_count(stage)):
        yield from (loaded(stage, job) for job in jobs)
        return
    # Forked workers share the data, and the script needs no `if __name__ == "__main__"`.
    method, given = ("fork", stage) if _system.this.forks_safely else ("spawn", cloudpickle.dumps(stage))
    pool = ProcessPoolExecutor(count, multiprocessing.get_context(method), _start_worker, (given,))
    pending: collections.deque[tuple[Job, Any]] = collections.deque()
    try:
        while True:
            ahead = itertools.islice(jobs, count * config.get_prefetch_size() - len(pending))
            pending.extend((job, pool.submit(_load, job)) for job in ahead)
            if not pending:
                return
            row = pending[0][1].result()
            pending.popleft()
            yield row
    except BrokenProcessPool:
        near = stage.origin(pending[0][0]) if pending else "a row"
        raise RowError(
            f"a worker process died at or soon after {near}: it crashed, or memory ran out. "
            "Pass num_parallel_workers=1 to load the rows in this process."
        ) from None
    finally:
        for worker in list(pool._processes.values()) if pending else ():
            worker.kill()  # it may be far into a slow row
        pool.shutdown(cancel_futures=True)
