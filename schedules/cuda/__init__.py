"""CUDA schedules: a grid of blocks along one dimension, with each thread's share of the work bound by hand."""

from ..base import Schedule
from .common import arranged
from .pointwise import Pointwise
from .reduction import ColumnReduction, Fallback, FullReduction, RowReduction
from .transpose import Transpose

SCHEDULES: tuple[Schedule, ...] = (
    Transpose(),
    Pointwise(),
    FullReduction(),
    RowReduction(),
    ColumnReduction(),
    Fallback(),
)

__all__ = ["SCHEDULES", "arranged"]
