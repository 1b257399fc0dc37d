"""ONNX's element types. Those that we lack, of 8 bits or fewer, are held as their values in a wider dtype."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ..ir import dtypes
from ..ir.dtypes import DType


class ElementType(NamedTuple):
    name: str  # as ONNX Runtime writes it
    dtype: DType
    narrow: str = ""  # its name in ml_dtypes, if `dtype` only holds it

    @property
    def numpy(self) -> np.dtype[Any]:
        if not self.narrow:
            return dtypes.to_numpy(self.dtype)
        import ml_dtypes  # slow to import

        return np.dtype(getattr(ml_dtypes, self.narrow))

    @property
    def limits(self) -> Any:
        import ml_dtypes

        return (ml_dtypes.finfo if self.dtype.is_float else ml_dtypes.iinfo)(self.numpy)


_BY_CODE = {
    1: ElementType("float", dtypes.float32),
    2: ElementType("uint8", dtypes.uint8),
    3: ElementType("int8", dtypes.int8),
    4: ElementType("uint16", dtypes.uint16),
    5: ElementType("int16", dtypes.int16),
    6: ElementType("int32", dtypes.int32),
    7: ElementType("int64", dtypes.int64),
    9: ElementType("bool", dtypes.bool_),
    10: ElementType("float16", dtypes.float16),
    11: ElementType("double", dtypes.float64),
    12: ElementType("uint32", dtypes.uint32),
    13: ElementType("uint64", dtypes.uint64),
    14: ElementType("complex64", dtypes.complex64),
    15: ElementType("complex128", dtypes.complex128),
    16: ElementType("bfloat16", dtypes.bfloat16),
    17: ElementType("float8e4m3fn", dtypes.float16, "float8_e4m3fn"),
    18: ElementType("float8e4m3fnuz", dtypes.float16, "float8_e4m3fnuz"),
    19: ElementType("float8e5m2", dtypes.float16, "float8_e5m2"),
    20: ElementType("float8e5m2fnuz", dtypes.float16, "float8_e5m2fnuz"),
    21: ElementType("uint4", dtypes.uint8, "uint4"),
    22: ElementType("int4", dtypes.int8, "int4"),
    23: ElementType("float4e2m1", dtypes.float16, "float4_e2m1fn"),
    24: ElementType("float8e8m0", dtypes.float32, "float8_e8m0fnu"),
    25: ElementType("uint2", dtypes.uint8, "uint2"),
    26: ElementType("int2", dtypes.int8, "int2"),
}
CODES = {each.dtype: code for code, each in _BY_CODE.items() if not each.narrow}
NARROW_CODES = {code for code, each in _BY_CODE.items() if each.narrow}
_STRING = 8


def element_type(code: int) -> ElementType:
    if code not in _BY_CODE:
        what = "strings" if code == _STRING else f"the element type numbered {code}"
        raise NotImplementedError(f"tvmops has no tensors of {what}. Use a model that computes on numbers.")
    return _BY_CODE[code]


def dtype_for(code: int) -> DType:
    return element_type(code).dtype
