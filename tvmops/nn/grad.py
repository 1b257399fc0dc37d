"""The Cells for forward and reverse mode, which `nn` also has."""

from .._exports import also_under as _also_under
from ._layers.differentiating import Jvp, Vjp

__all__ = ["Jvp", "Vjp"]
_also_under(globals(), "cell_grad")
