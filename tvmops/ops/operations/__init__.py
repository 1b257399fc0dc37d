"""The ops as classes."""

import typing as _typing

from ..._exports import also_under as _also_under
from ..._exports import export as _export
from .._families import PRIMITIVES as _PRIMITIVES
from . import _grad_ops, _inner_ops, array_ops, math_ops, nn_ops  # noqa: F401

if _typing.TYPE_CHECKING:
    from .._primitives import *  # noqa: F403

__getattr__ = _export(globals(), _PRIMITIVES["operations"])
_also_under(globals(), "debug_ops inner_ops other_ops random_ops")
