"""Dropout. Outside training these layers return their input."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explaining
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...library.checks import require_probability

__all__ = ["Dropout", "Dropout1d", "Dropout2d", "Dropout3d"]


class Dropout(Cell):
    """Zeroes each element with probability `p`, or if that is None with `1 - keep_prob`, and scales up the rest."""

    def __init__(self, keep_prob: float = 0.5, p: float | None = None, dtype: Any = None) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_probability(*(("keep_prob", keep_prob) if p is None else ("p", p)))
            if (1 - keep_prob if p is None else p) == 1:
                raise ValueError("it would drop every element. Pass a `p` below 1 or a `keep_prob` above 0.")
        self.keep_prob, self.p = keep_prob, p

    def construct(self, x: Tensor) -> Tensor:
        p = 1 - self.keep_prob if self.p is None else self.p
        return ops.dropout(x, p) if self.training and p else x

    def extend_repr(self) -> str:
        return f"keep_prob={self.keep_prob}" if self.p is None else f"p={self.p}"


class _ChannelDropout(Cell):
    _function: Any

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_probability("p", p)
        self.p = p

    def construct(self, x: Tensor) -> Tensor:
        return self._function(x, self.p) if self.training and self.p else x

    def extend_repr(self) -> str:
        return f"p={self.p}"


class Dropout1d(_ChannelDropout):
    """Zeroes each channel of an NCL or CL tensor with probability `p`, and scales up the rest."""

    _function = staticmethod(ops.dropout1d)


class Dropout2d(_ChannelDropout):
    """Zeroes each channel of an NCHW tensor with probability `p`, and scales up the rest."""

    _function = staticmethod(ops.dropout2d)


class Dropout3d(_ChannelDropout):
    """Zeroes each channel of an NCDHW tensor with probability `p`, and scales up the rest."""

    _function = staticmethod(ops.dropout3d)
