"""CUDA schedules: a grid of blocks along one dimension, with each thread's share of the work bound by hand."""

from ...ir.kernel import Kernel
from ..analysis import contiguous_axis
from ..base import Schedule
from ..contraction import as_reduction
from .contraction import Contraction, is_worth_tiling
from .pointwise import Pointwise
from .reduction import ColumnReduction, Fallback, FullReduction, RowReduction
from .scan import Scan
from .scatter import Scatter
from .sort import Sort
from .te_threads import TeThreads
from .transpose import Transpose

SCHEDULES: tuple[Schedule, ...] = (
    Scatter(),
    Scan(),
    Sort(),
    Contraction(),
    Transpose(),
    Pointwise(),
    FullReduction(),
    RowReduction(),
    ColumnReduction(),
    Fallback(),
)

__all__ = ["SCHEDULES", "TeThreads", "arranged"]


def arranged(kernel: Kernel) -> Kernel:
    """An equivalent kernel whose last axis is the one that neighbouring threads should run along."""
    if kernel.find("dot") and not is_worth_tiling(kernel):
        kernel = as_reduction(kernel)
    return kernel.with_last(contiguous_axis(kernel)) if kernel.find("reduce") else kernel
