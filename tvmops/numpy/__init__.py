"""NumPy's functions on Tensors. Each runs as `jit` would trace it, with results of 32 bits unless an input has 64."""

import math as _math

from .._exports import export as _export
from ..ir import dtypes as _dtypes
from . import _composed, _creation, _table

_NUMBERS = {"pi": _math.pi, "e": _math.e, "inf": _math.inf, "nan": _math.nan, "PINF": _math.inf, "NINF": -_math.inf}
_TYPES = {name: dtype for name, dtype in _dtypes.BY_NAME.items() if name != "bool"}
_TYPES |= {"bool_": _dtypes.bool_, "int_": _dtypes.int32, "uint": _dtypes.uint32, "float_": _dtypes.float32}
_OWN = {name: getattr(module, name) for module in (_composed, _creation) for name in module.__all__}
__getattr__ = _export(globals(), _table.FUNCTIONS, _OWN, _TYPES, _NUMBERS, {"newaxis": None})
