"""How training is spread over the ranks of a job."""

from __future__ import annotations

from typing import Any

from . import _mpi
from ._errors import explained


class ParallelMode:
    """Only the first two can be set."""

    STAND_ALONE = "stand_alone"
    DATA_PARALLEL = "data_parallel"
    HYBRID_PARALLEL = "hybrid_parallel"
    SEMI_AUTO_PARALLEL = "semi_auto_parallel"
    AUTO_PARALLEL = "auto_parallel"
    MODE_LIST = (STAND_ALONE, DATA_PARALLEL, HYBRID_PARALLEL, SEMI_AUTO_PARALLEL, AUTO_PARALLEL)


_DEFAULTS: dict[str, Any] = {
    "parallel_mode": ParallelMode.STAND_ALONE,
    "gradients_mean": False,
    # The job decides these two.
    "device_num": 1,
    "global_rank": 0,
    # Hints. Weights always start from those of rank 0, and buckets go by size.
    "parameter_broadcast": False,
    "gradient_fp32_sync": True,
    "all_reduce_fusion_config": (),
    "comm_fusion": None,
    "search_mode": "recursive_programming",
    "auto_parallel_search_mode": "recursive_programming",
    "enable_alltoall": False,
    "enable_parallel_optimizer": False,
    "parallel_optimizer_config": None,
}
_ONLY = {"pipeline_stages": 1, "full_batch": False, "dataset_strategy": "data_parallel", "grad_accumulation_step": 1}
_values = _DEFAULTS | _ONLY


def set_auto_parallel_context(**settings: Any) -> None:
    """With `parallel_mode=ParallelMode.DATA_PARALLEL`, training steps sum their gradients over the ranks.

    With `gradients_mean` they average them.
    """
    for key, value in settings.items():
        if key not in _values:
            message = f"there is no setting {key!r}. Use one of {', '.join(_values)}."
        elif (key == "parallel_mode" and value not in ParallelMode.MODE_LIST[:2]) or _ONLY.get(key, value) != value:
            message = f"{key} is {value!r}, but tvmops only splits batches. Use ParallelMode.DATA_PARALLEL alone."
        elif key == "device_num" and _mpi.job is not None and value != _mpi.job.size:
            message = (
                f"device_num is {value}, and the job has {_mpi.job.size} ranks. Start it with `mpiexec -n {value}`."
            )
        else:
            continue
        raise explained(ValueError(message), "set_auto_parallel_context")
    _values.update(settings)


def get_auto_parallel_context(attr_key: str) -> Any:
    """The value of one setting."""
    if attr_key not in _values:
        message = f"there is no setting {attr_key!r}. Use one of {', '.join(_values)}."
        raise explained(ValueError(message), "get_auto_parallel_context")
    of_job = {"device_num": _mpi.job.size, "global_rank": _mpi.job.rank} if _mpi.job else {}
    return (_values | of_job)[attr_key]


def reset_auto_parallel_context() -> None:
    """Back to one process on its own."""
    _values.update(_DEFAULTS)


def is_data_parallel() -> bool:
    return bool(_values["parallel_mode"] == ParallelMode.DATA_PARALLEL)
