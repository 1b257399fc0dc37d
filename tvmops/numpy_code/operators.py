"""Python's operators on a traced array, each as its ufunc."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..frontend.tracing.numbers import Number


class Operators:
    __hash__ = None  # type: ignore[assignment]
    __array_priority__ = 2000

    if TYPE_CHECKING:

        def __mul__(self, other: Any) -> Any: ...

        __rmul__ = __truediv__ = __mul__


def _add_arithmetic(name: str, ufunc: Callable[..., Any]) -> None:
    def in_place(self: Any, other: Any) -> Any:
        return ufunc(self, other) if self.is_scalar else ufunc(self, other, out=self)

    setattr(Operators, f"__{name}__", lambda self, other: ufunc(self, other))
    setattr(Operators, f"__r{name}__", lambda self, other: ufunc(other, self))
    setattr(Operators, f"__i{name}__", in_place)


def _power(base: Any, exponent: Any, **out: Any) -> Any:
    """An array has shortcuts, which show in the dtype of a bool's square and in the root of -inf."""
    exponent = exponent.value() if type(exponent) is Number and exponent.hint else exponent
    if isinstance(base, np.ndarray) and type(exponent) is int and exponent == 2:
        return np.square(base, **out)
    if isinstance(base, np.ndarray) and type(exponent) is float and exponent == 0.5 and base.dtype.kind in "fc":
        return np.sqrt(base, **out)
    return np.power(base, exponent, **out)


def _comparison(ufunc: np.ufunc) -> Callable[[Any, Any], Any]:
    def compare(self: Any, other: Any) -> Any:
        if (other is None or isinstance(other, str)) and ufunc in (np.equal, np.not_equal):
            return np.full_like(self, ufunc is np.not_equal, bool)[()]
        return ufunc(self, other)

    return compare


_ARITHMETIC: dict[str, Any] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "floordiv": np.floor_divide},
    **{"mod": np.remainder, "divmod": np.divmod, "pow": _power, "matmul": np.matmul, "and": np.bitwise_and},
    **{"or": np.bitwise_or, "xor": np.bitwise_xor, "lshift": np.left_shift, "rshift": np.right_shift},
}
for _name, _ufunc in _ARITHMETIC.items():
    _add_arithmetic(_name, _ufunc)
for _name, _ufunc in {
    **{"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal},
    **{"gt": np.greater, "ge": np.greater_equal},
}.items():
    setattr(Operators, f"__{_name}__", _comparison(_ufunc))
for _name, _ufunc in {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}.items():
    setattr(Operators, f"__{_name}__", lambda self, ufunc=_ufunc: ufunc(self))
