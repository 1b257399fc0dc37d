"""Special functions."""

from .._exports import export as _export
from ._naming import from_ops as _from_ops

__getattr__ = _export(globals(), _from_ops("erfc exp2 expm1 log1p log_softmax round sinc"))
