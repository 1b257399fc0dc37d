"""Element types."""

from __future__ import annotations

import struct
import sys
from typing import Any

import numpy as np

Scalar = bool | int | float
BY_NAME: dict[str, DType] = {}


class DType:
    """An element type. There is one object per type, so compare with `is` or `==` alike."""

    __slots__ = ("name", "kind", "itemsize", "_title")

    def __init__(self, name: str, title: str, kind: str, itemsize: int) -> None:
        self.name, self._title, self.kind, self.itemsize = name, title, kind, itemsize
        BY_NAME[name] = self

    def __str__(self) -> str:
        return self._title

    def __repr__(self) -> str:
        return f"tvmops.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def is_integer(self) -> bool:
        return self.kind in "iu"

    @property
    def is_complex(self) -> bool:
        return self.kind == "c"

    @property
    def is_inexact(self) -> bool:
        return self.kind in "fc"

    @property
    def is_half(self) -> bool:
        return self.kind == "f" and self.itemsize == 2


bool_ = DType("bool", "Bool", "b", 1)
int8, int16, int32, int64 = (DType(f"int{bits}", f"Int{bits}", "i", bits // 8) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (DType(f"uint{bits}", f"UInt{bits}", "u", bits // 8) for bits in (8, 16, 32, 64))
float16, float32, float64 = (DType(f"float{bits}", f"Float{bits}", "f", bits // 8) for bits in (16, 32, 64))
bfloat16 = DType("bfloat16", "BFloat16", "f", 2)
complex64, complex128 = (DType(f"complex{bits}", f"Complex{bits}", "c", bits // 8) for bits in (64, 128))

_OF_PYTHON_TYPE: dict[object, DType] = {bool: bool_, int: int64, float: float32, complex: complex128}


def named(name: str) -> DType:
    return BY_NAME[name]


def part_of(dtype: DType) -> DType:
    """The type of a complex number's parts. A real type is its own."""
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def complex_of(dtype: DType) -> DType:
    """The complex type in which values of `dtype` compute."""
    return complex128 if part_of(dtype) is float64 else complex64


def to_numpy(dtype: DType) -> np.dtype[Any]:
    if dtype is bfloat16:
        import ml_dtypes  # takes up to a second, so only for those who use the type

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(dtype.name)


def as_dtype(value: object) -> DType:
    """The DType for one of ours, one of NumPy's, a name or a Python type."""
    if isinstance(value, DType):
        return value
    if isinstance(value, type) and value in _OF_PYTHON_TYPE:
        return _OF_PYTHON_TYPE[value]
    name = value if isinstance(value, str) else None
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        name = np.dtype(value).name
    if name not in BY_NAME:
        raise TypeError(f"{value!r} is not a supported dtype. Use one of {', '.join(BY_NAME)}.")
    return BY_NAME[name]


def of_scalar(value: complex) -> DType:
    """The dtype that a Python number has on its own."""
    if isinstance(value, complex):
        return complex64
    return bool_ if isinstance(value, bool) else int64 if isinstance(value, int) else float32


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and the greatest value of a bool or integer type."""
    if dtype is bool_:
        return 0, 1
    count = 1 << 8 * dtype.itemsize
    return (0, count - 1) if dtype.kind == "u" else (-count // 2, count // 2 - 1)


def represent(value: Scalar, dtype: DType) -> Scalar:
    """The number of type `dtype` that stands for `value`: floats round, integers wrap."""
    if dtype is bool_:
        return bool(value)
    if dtype.is_integer:
        low, high = integer_range(dtype)
        return (int(value) - low) % (high - low + 1) + low
    with np.errstate(over="ignore"):
        return float(to_numpy(dtype).type(float(value)))


def to_word(value: Scalar, dtype: DType) -> int:
    """A constant as the signed 64-bit word in which a kernel receives it. Halves travel as float32."""
    if not dtype.is_float:
        return int(represent(value, int64))
    packed = struct.pack("d" if dtype is float64 else "f", value)
    return int.from_bytes(packed, sys.byteorder, signed=True)


def float_from_word(word: Any, dtype: DType) -> float:
    """The inverse of `to_word`, for a float type."""
    if (formula := getattr(word, "formula", None)) is not None:  # a Size, which `prims.constant` has made a word of
        return formula.operands[0].size
    code = "d" if dtype is float64 else "f"
    return float(struct.unpack(code, word.to_bytes(struct.calcsize(code), sys.byteorder, signed=True))[0])
