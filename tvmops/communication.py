"""The ranks of a job that `mpiexec -n 2 python train.py` has started. See docs/distributed.md."""

from __future__ import annotations

import os
from collections.abc import Sequence

from . import _mpi, context
from ._errors import explained
from ._exports import also_under as _also_under
from ._exports import export as _export
from ._system import usable_cores

__all__ = [
    "HCCL_WORLD_COMM_GROUP",
    "MCCL_WORLD_COMM_GROUP",
    "NCCL_WORLD_COMM_GROUP",
    "GlobalComm",
    "create_group",
    "destroy_group",
    "get_group_rank_from_world_rank",
    "get_group_size",
    "get_local_rank",
    "get_local_rank_size",
    "get_process_group_ranks",
    "get_rank",
    "get_world_rank_from_group_rank",
    "init",
    "release",
]

HCCL_WORLD_COMM_GROUP = NCCL_WORLD_COMM_GROUP = MCCL_WORLD_COMM_GROUP = _mpi.WORLD
_LAUNCHERS_SIZES = "PMI_SIZE", "OMPI_COMM_WORLD_SIZE"


class GlobalComm:
    """The name of the group of all ranks, and whether `init` has been called."""

    WORLD_COMM_GROUP, BACKEND, INITED = _mpi.WORLD, "mpi", False


def init(backend_name: str | None = None) -> None:
    """Join the job, on MPI whatever `backend_name` says. Without a launcher it has one rank.

    From now on an uncaught exception ends all ranks, and those that share cores divide them.
    """
    if _mpi.job is None:
        try:
            job = _mpi.Job()
        except RuntimeError as error:
            raise explained(error, "init") from None
        if job.size == 1 and any(os.environ.get(name, "1") != "1" for name in _LAUNCHERS_SIZES):
            message = "the launcher belongs to another MPI than mpi4py has loaded. Start it with that one's `mpiexec`."
            raise explained(RuntimeError(message), "init")
        _mpi.job = job
        is_given = context.get_context("runtime_num_threads") or {"TVMOPS_NUM_THREADS", "OMP_NUM_THREADS"} & {
            *os.environ
        }
        if job.on_these_cores > 1 and not is_given:
            context.set_context(runtime_num_threads=max(usable_cores() // job.on_these_cores, 1))
    GlobalComm.INITED = True


def release() -> None:
    """Wait for the other ranks to get here. MPI itself ends with the process."""
    _mpi.current().barrier(_mpi.members(_mpi.WORLD))
    GlobalComm.INITED = False


def get_process_group_ranks(group: str = _mpi.WORLD) -> list[int]:
    """The ranks of its members in the world."""
    return list(_mpi.members(group))


def get_rank(group: str = _mpi.WORLD) -> int:
    """This process's number within the group."""
    return _mpi.members(group).index(_mpi.current().rank)


def get_group_size(group: str = _mpi.WORLD) -> int:
    return len(_mpi.members(group))


def _on_this_host(group: str) -> list[int]:
    return [rank for rank in _mpi.members(group) if rank in _mpi.current().on_this_host]


def get_local_rank(group: str = _mpi.WORLD) -> int:
    """This process's number among the group's members on this host."""
    return _on_this_host(group).index(_mpi.current().rank)


def get_local_rank_size(group: str = _mpi.WORLD) -> int:
    return len(_on_this_host(group))


def get_world_rank_from_group_rank(group: str, group_rank_id: int) -> int:
    return _mpi.members(group)[group_rank_id]


def get_group_rank_from_world_rank(world_rank_id: int, group: str) -> int:
    return _mpi.members(group).index(world_rank_id)


def create_group(group: str, rank_ids: Sequence[int], options: object = None) -> None:
    """Name some of the ranks. Each of those has to call it."""
    job, ranks = _mpi.current(), tuple(rank_ids)
    if len(set(ranks) & set(range(job.size))) != len(ranks) or job.groups.get(group, ranks) != ranks:
        message = f"got {group!r} for {rank_ids}. Pass a new name, and different ranks below {job.size}."
        raise explained(ValueError(message), "create_group")
    job.add_group(group, ranks)


def destroy_group(group: str) -> None:
    if group == _mpi.WORLD or _mpi.current().groups.pop(group, None) is None:
        raise explained(ValueError(f"got {group!r}. Pass a name that `create_group` was given."), "destroy_group")


__getattr__ = _export(globals())
_also_under(globals(), "management")
