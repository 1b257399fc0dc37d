"""The processes of a job, on MPI. Every wait polls, so that Ctrl-C ends it, as does the end of a rank that it needs.

A group is the tuple of its members' ranks in the world.
"""

from __future__ import annotations

import atexit
import itertools
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from ._system import allowed_cores

Array = np.ndarray[Any, Any]
Ranks = tuple[int, ...]
WORLD = "hccl_world_group"
REDUCTIONS = {"sum": "SUM", "avg": "SUM", "prod": "PROD", "max": "MAX", "min": "MIN"}
_EAGER_SECONDS, _NAP_SECONDS = 2e-4, 5e-5


class Job:
    def __init__(self) -> None:
        try:
            from mpi4py import MPI
        except (ImportError, RuntimeError, OSError) as error:
            raise RuntimeError(
                f'MPI is not available ({error}). In a clone of tvmops, run `pip install ".[mpi]"`.'
            ) from None
        self._mpi, self._pid = MPI, os.getpid()
        self.rank, self.size = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
        self.groups: dict[str, Ranks] = {WORLD: tuple(range(self.size))}
        self._notices, self._channels = MPI.COMM_WORLD.Dup(), {self.groups[WORLD]: MPI.COMM_WORLD.Dup()}
        host = MPI.COMM_WORLD.Split_type(MPI.COMM_TYPE_SHARED)
        cores = allowed_cores()
        neighbours = host.allgather((self.rank, cores))
        self.on_this_host = [rank for rank, _ in neighbours]
        self.on_these_cores = sum(bool(cores & theirs) for _, theirs in neighbours)
        self._begun = Counter[Ranks]()  # how many collectives
        self._ended: dict[int, Counter[Ranks]] = {}  # the same, of each rank that has ended
        self._tickets, self._travelling = itertools.count(1), dict[int, tuple[Array, Callable[[], Any]]]()
        # Most MPIs move data only while some thread calls them.
        self._mover = ThreadPoolExecutor(1, "tvmops-mpi") if MPI.Query_thread() == MPI.THREAD_MULTIPLE else None
        self._report, sys.excepthook = sys.excepthook, self._fail
        atexit.register(self._leave)

    def _fail(self, *error: Any) -> None:
        self._report(*error)
        if self.size > 1 and os.getpid() == self._pid:
            print(f"Rank {self.rank} has failed, which ends the job.", file=sys.stderr, flush=True)
            sys.stdout.flush()
            time.sleep(0.2)  # for the launcher to pass that on before it kills everything
            self._mpi.COMM_WORLD.Abort(1)

    def _leave(self) -> None:
        if os.getpid() == self._pid and not self._mpi.Is_finalized():
            others = [rank for rank in range(self.size) if rank != self.rank]
            notices = [self._notices.isend((self.rank, self._begun), rank) for rank in others]
            while len(self._ended) < len(others) or not self._mpi.Request.Testall(notices):
                self._read_notices()
                time.sleep(20 * _NAP_SECONDS)

    def _read_notices(self) -> None:
        while (message := self._notices.improbe()) is not None:
            rank, begun = message.recv()
            self._ended[rank] = begun

    def add_group(self, name: str, ranks: Ranks) -> None:
        if ranks not in self._channels and self.rank in ranks:
            self._channels[ranks] = self._mpi.COMM_WORLD.Create_group(self._mpi.COMM_WORLD.group.Incl(ranks))
        self.groups[name] = ranks

    def _begin(self, ranks: Ranks, method: str, *args: Any) -> Callable[[], None]:
        """Gives the wait for its end."""
        request = getattr(self._channels[ranks], method)(*args)
        self._begun[ranks] += 1
        number = self._begun[ranks]

        def wait() -> None:
            patient_from = time.perf_counter() + _EAGER_SECONDS
            while not request.Test():
                if time.perf_counter() > patient_from:
                    self._read_notices()
                    if gone := [rank for rank in ranks if rank in self._ended and self._ended[rank][ranks] < number]:
                        raise RuntimeError(
                            f"rank {gone[0]} has ended, while rank {self.rank} waits for it in a collective. "
                            "Let every rank take the same steps."
                        )
                    time.sleep(_NAP_SECONDS)

        return wait

    def _reduction(self, name: str) -> Any:
        return getattr(self._mpi, REDUCTIONS[name])

    def all_reduce(self, ranks: Ranks, x: Array, reduction: str) -> Array:
        self._begin(ranks, "Iallreduce", x, result := np.empty_like(x), self._reduction(reduction))()
        return result

    def all_gather(self, ranks: Ranks, x: Array) -> Array:
        self._begin(ranks, "Iallgather", x, result := np.empty((len(ranks), *x.shape), x.dtype))()
        return result

    def reduce_scatter(self, ranks: Ranks, x: Array, reduction: str) -> Array:
        self._begin(ranks, "Ireduce_scatter_block", x, result := np.empty_like(x[0]), self._reduction(reduction))()
        return result

    def broadcast(self, ranks: Ranks, x: Array, root: int) -> Array:
        self._begin(ranks, "Ibcast", result := x.copy(), root)()
        return result

    def barrier(self, ranks: Ranks) -> None:
        self._begin(ranks, "Ibarrier")()

    def start_sum(self, ranks: Ranks, x: Array) -> int:
        """Sums `x` in place while the caller goes on. Gives a ticket for `finished_sum`."""
        wait = self._begin(ranks, "Iallreduce", self._mpi.IN_PLACE, x, self._mpi.SUM)
        moving = self._mover.submit(wait) if self._mover else None
        self._travelling[ticket := next(self._tickets)] = x, moving.result if moving else wait
        return ticket

    def finished_sum(self, ticket: int) -> Array:
        x, wait = self._travelling.pop(ticket)
        wait()
        return x


job: Job | None = None


def current() -> Job:
    if job is None:
        raise RuntimeError("there is no job yet. Call `tvmops.communication.init()` first.")
    return job


def members(group: str) -> Ranks:
    """Of a group that this rank is in."""
    groups = current().groups
    if group not in groups or current().rank not in groups[group]:
        raise ValueError(f"this rank is in no group {group!r}. Pass {WORLD!r}, or one that `create_group` has made.")
    return groups[group]
