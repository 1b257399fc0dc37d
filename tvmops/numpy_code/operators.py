"""Python's operators on a traced array, each as its ufunc."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np


class Operators:
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 2000


def _add_arithmetic(name: str, ufunc: Callable[..., Any]) -> None:
    def in_place(self: Any, other: Any) -> Any:
        return ufunc(self, other) if self.is_scalar else ufunc(self, other, out=self)

    setattr(Operators, f"__{name}__", lambda self, other: ufunc(self, other))
    setattr(Operators, f"__r{name}__", lambda self, other: ufunc(other, self))
    setattr(Operators, f"__i{name}__", in_place)


def _comparison(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        if (other is None or isinstance(other, str)) and ufunc in (np.equal, np.not_equal):
            return np.full_like(self, ufunc is np.not_equal, bool)[()]
        return ufunc(self, other)

    return compare


for _name, _ufunc in {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide},
    **{"mod": np.remainder, "divmod": np.divmod, "pow": np.power, "matmul": np.matmul, "and": np.bitwise_and},
    **{"or": np.bitwise_or, "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift},
}.items():
    _add_arithmetic(_name, _ufunc)
for _name, _ufunc in {
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}.items():
    setattr(Operators, f"__{_name}__", _comparison(_ufunc))
for _name, _ufunc in {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}.items():
    setattr(Operators, f"__{_name}__", lambda self, ufunc=_ufunc: ufunc(self))
