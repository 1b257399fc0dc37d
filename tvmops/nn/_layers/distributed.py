"""Layers that work across the ranks of a job."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ... import _mpi, ops
from ..._errors import explaining
from ..._parallel import get_auto_parallel_context
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32, float64
from ...library import collectives
from ...ops._families.collectives import among_ranks
from .._hyperparameters import counts
from .normalization import _BatchNorm

__all__ = ["DistributedGradReducer", "SyncBatchNorm"]

_sum_in_buckets = among_ranks(collectives.sum_in_buckets, "DistributedGradReducer")


def take_from_first_rank(parameters: Iterable[Parameter]) -> None:
    """Ranks that began with other weights would never agree."""
    job = _mpi.current()
    for parameter in parameters:
        values = parameter.asnumpy()
        raw = job.broadcast(job.groups[_mpi.WORLD], values.reshape(-1).view("u1"), 0)
        parameter.set_data(raw.view(values.dtype).reshape(values.shape))


class DistributedGradReducer(Cell):
    """Sums a tuple of gradients over the ranks, and with `mean` divides by `degree`. Both default to the context's.

    Within a compiled step they travel in buckets, while the backward pass goes on.
    """

    def __init__(
        self,
        parameters: Sequence[Parameter],
        mean: bool | None = None,
        degree: int | None = None,
        fusion_type: int = 1,
        group: str = _mpi.WORLD,
    ) -> None:
        super().__init__(auto_prefix=False)
        with explaining(self.cls_name):
            self.degree = len(_mpi.members(group)) if degree is None else degree
        counts(self.cls_name, degree=self.degree)
        self.mean, self.group = get_auto_parallel_context("gradients_mean") if mean is None else mean, group

    def construct(self, grads: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return _sum_in_buckets(tuple(grads), self.group, self.degree if self.mean else 1)


class SyncBatchNorm(_BatchNorm):
    """Batch normalisation by the statistics of all ranks' batches, or of those in its list of `process_groups`."""

    _ranks = (2, 3, 4, 5)

    def __init__(self, *args: Any, process_groups: Sequence[Sequence[int]] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.group = _mpi.WORLD
        for ranks in process_groups or ():
            if _mpi.current().rank in ranks:
                self.group = f"SyncBatchNorm {sorted(ranks)}"
                _mpi.current().add_group(self.group, tuple(sorted(ranks)))

    def construct(self, x: Tensor) -> Tensor:
        if _mpi.job is None or not (self.training if self.use_batch_statistics is None else self.use_batch_statistics):
            return super().construct(x)
        wide, gamma, beta, *_ = self._operands(x if x.dtype is float64 else x.astype(float32))
        axes, shape, count = (0, *range(2, x.ndim)), (-1, *[1] * (x.ndim - 2)), x.size // self.num_features
        # Each rank centres its own values, and in float64 the ranks' moments add up without cancelling.
        mean, variance = wide.mean(axes).double(), ops.var(wide, axes).double()
        moments = ops.stack([ops.ones_like(mean), mean, variance + mean * mean]) * count
        total, mean, square = ops.AllReduce(group=self.group)(moments).unbind()
        mean = mean / total
        variance = ops.maximum(square / total - mean * mean, 0)
        for moving, seen in (self.moving_mean, mean), (self.moving_variance, variance * total / (total - 1).clamp(1)):
            ops.assign(moving, moving * (1 - self.momentum) + ops.stop_gradient(seen) * self.momentum)
        factor = (gamma * ops.rsqrt(variance + self.eps)).astype(wide.dtype).reshape(shape)
        return ((wide - mean.astype(wide.dtype).reshape(shape)) * factor + beta.reshape(shape)).astype(x.dtype)
