"""The element types."""

from __future__ import annotations

import builtins
from typing import Any

from ..ir import dtypes as _dtypes
from ..ir.dtypes import DType as Type
from ..ir.dtypes import (
    bfloat16,
    bool_,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

byte, short, intc, intp, ubyte, ushort, uintc, uintp = int8, int16, int32, int64, uint8, uint16, uint32, uint64
half, single, double = float16, float32, float64
int_type, uint_type = (int8, int16, int32, int64), (uint8, uint16, uint32, uint64)
float_type = (float16, float32, float64, bfloat16)
cfloat, cdouble = complex_type = complex64, complex128
number_type = (*int_type, *uint_type, *float_type, *complex_type)
long = int64
tensor_type = "Tensor"  # as `MultitypeFuncGraph.register` names it
# Not in `__all__`, since `import *` would hide the built-ins.
bool, int, float = bool_, int32, float32

__all__ = [
    "Type",
    "bfloat16",
    "bool_",
    "byte",
    "cdouble",
    "cfloat",
    "complex64",
    "complex128",
    "complex_type",
    "double",
    "dtype_to_nptype",
    "float16",
    "float32",
    "float64",
    "float_type",
    "half",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_type",
    "intc",
    "intp",
    "long",
    "number_type",
    "pytype_to_dtype",
    "short",
    "single",
    "tensor_type",
    "ubyte",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uint_type",
    "uintc",
    "uintp",
    "ushort",
]


def dtype_to_nptype(type_: Type) -> Any:
    """NumPy's scalar type for one of ours."""
    return _dtypes.to_numpy(type_).type


def pytype_to_dtype(obj: object) -> Type:
    """Our dtype for a Python or NumPy type."""
    return float64 if obj is builtins.float else _dtypes.as_dtype(obj)
