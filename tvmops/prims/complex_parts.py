"""Takes complex tensors apart and puts them together. The compiler replaces these by real nodes, so they need no code.

The cotangent of `x + iy` is `dx + i dy`, as in MindSpore. So that of an analytic function holds its conjugated slope.
"""

from __future__ import annotations

from ..ir import dtypes
from ..ir.graph import Node
from .elementwise import Elementwise, Value, broadcast_shapes, same_dtype
from .sources import constant

__all__ = ["conj", "imag", "make_complex", "real"]


class _Part(Elementwise):
    def __call__(self, z: Node) -> Node:  # type: ignore[override]
        if z.dtype.is_complex:
            return Node(self, (z,), (), z.shape, dtypes.part_of(z.dtype))
        return z if self is real else constant(0, z.dtype, z.shape)


class _Complex(Elementwise):
    def __call__(self, real: Value, imag: Value) -> Node:  # type: ignore[override]
        x, y = same_dtype((real, imag), "biufc")
        if x.dtype not in (dtypes.float32, dtypes.float64):
            raise TypeError(f"{x.dtype} is not supported. Cast the inputs to Float32 or Float64.")
        return Node(self, (x, y), (), broadcast_shapes(x.shape, y.shape), dtypes.complex_of(x.dtype))


real = _Part("real", "c", lambda g, *_: make_complex(g, 0))
imag = _Part("imag", "c", lambda g, *_: make_complex(0, g))
make_complex: _Complex = _Complex("complex", "f", lambda g, *_: real(g), lambda g, *_: imag(g))


def conj(z: Node) -> Node:
    return make_complex(real(z), -imag(z)) if z.dtype.is_complex else z
