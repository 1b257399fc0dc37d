"""Transforms of images, on Pillow. An image is Pillow's, or an array (height, width) or (height, width, channels)."""

from ..._exports import also_under as _also_under
from ..._exports import export as _export
from . import _colour, _formats, _geometry, _policies
from ._formats import Decode as Decode

_NAMES = {
    name: getattr(module, name) for module in (_colour, _formats, _geometry, _policies) for name in module.__all__
}
__getattr__ = _export(globals(), _NAMES)
_also_under(globals(), "c_transforms py_transforms transforms utils")
