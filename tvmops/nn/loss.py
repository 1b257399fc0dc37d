"""The losses, which `nn` also has."""

from .._exports import also_under as _also_under
from .._exports import export as _export
from ._layers import further_losses as _further
from ._layers import loss as _loss

__getattr__ = _export(globals(), {name: getattr(each, name) for each in (_loss, _further) for name in each.__all__})
_also_under(globals(), "loss")
