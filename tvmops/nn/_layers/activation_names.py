"""Finds an activation layer by its name."""

from __future__ import annotations

from ...frontend.cells.cell import Cell
from .activation import GELU, ReLU, Sigmoid, Softmax, Tanh
from .piecewise_activations import (
    Hardtanh,
    HShrink,
    HSigmoid,
    HSwish,
    LeakyReLU,
    PReLU,
    ReLU6,
    RReLU,
    SoftShrink,
)
from .smooth_activations import (
    ELU,
    FastGelu,
    LogSigmoid,
    LogSoftmax,
    Mish,
    SiLU,
    Softmax2d,
    Softmin,
    Softsign,
    Tanhshrink,
)

__all__ = ["get_activation"]

_BY_NAME = {
    "fast_gelu": FastGelu,
    **{kind.__name__.lower(): kind for kind in (ELU, GELU, ReLU, ReLU6, LeakyReLU, PReLU, RReLU, SiLU, Mish)},
    **{kind.__name__.lower(): kind for kind in (Sigmoid, LogSigmoid, HSigmoid, HSwish, Tanh, Hardtanh, Softsign)},
    **{kind.__name__.lower(): kind for kind in (Softmax, Softmax2d, Softmin, LogSoftmax)},
    **{kind.__name__.lower(): kind for kind in (HShrink, SoftShrink, Tanhshrink)},
}


def get_activation(name: str | None, prim_name: str | None = None) -> Cell | None:
    """A new layer for a name such as "relu", or None for None. `prim_name` names the caller in an error."""
    if name is None:
        return None
    if name not in _BY_NAME:
        raise KeyError(f"{prim_name or 'get_activation'}: {name!r} is no activation. Pass one of {sorted(_BY_NAME)}.")
    return _BY_NAME[name]()
