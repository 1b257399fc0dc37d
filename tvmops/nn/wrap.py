"""The Cells that wrap a network for training, which `nn` also has."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._layers import differentiating, distributed, loss_scale, training

_NAMES = {
    name: getattr(each, name) for each in (differentiating, distributed, loss_scale, training) for name in each.__all__
}
del differentiating, distributed, loss_scale, training
__getattr__ = _export(globals(), _NAMES)
_also_under(globals(), "cell_wrapper grad_reducer loss_scale")
