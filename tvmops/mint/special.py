"""Special functions."""

from .. import ops as _ops
from .._exports import export as _export
from ._naming import taken_from as _taken_from

__getattr__ = _export(globals(), _taken_from(_ops, "erfc exp2 expm1 log1p log_softmax round sinc"))
