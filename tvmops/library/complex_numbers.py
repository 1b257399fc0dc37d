"""The parts of complex numbers, in Cartesian and in polar form. A real tensor has an imaginary part of 0."""

from __future__ import annotations

import math

from .. import prims
from ..ir import dtypes
from ..ir.graph import Node
from .checks import require_least_rank
from .elementary import hypot


def _require_complex(z: Node) -> None:
    if not z.dtype.is_complex:
        raise TypeError(f"{z.dtype} is not supported. Pass a Complex64 or Complex128 tensor.")


def make_complex(real: Node, imag: Node) -> Node:
    """`real + imag * 1j`, from two float32 or two float64 tensors."""
    return prims.make_complex(real, imag)


def polar(abs: Node, angle: Node) -> Node:
    """`abs * exp(angle * 1j)`, from two float32 or two float64 tensors."""
    return prims.make_complex(abs * prims.cos(angle), abs * prims.sin(angle))


def real(input: Node) -> Node:
    """The real part."""
    return prims.real(input)


def imag(input: Node) -> Node:
    """The imaginary part."""
    return prims.imag(input)


def conj(input: Node) -> Node:
    """The complex conjugate."""
    return prims.conj(input)


def isreal(input: Node) -> Node:
    """Whether each element's imaginary part is 0."""
    return prims.equal(prims.imag(input), 0)


def complex_abs(x: Node) -> Node:
    """The magnitude of complex numbers, without overflow on the way. Its gradient at 0 is 0."""
    _require_complex(x)
    return prims.custom_gradient(
        hypot(prims.real(x), prims.imag(x)), [x], lambda dy, size: [prims.cast(dy, x.dtype) * _direction(x, size)]
    )


def _direction(z: Node, size: Node) -> Node:
    divisor = prims.select(prims.equal(size, 0), 1, size)
    return prims.make_complex(prims.real(z) / divisor, prims.imag(z) / divisor)


def direction(z: Node) -> Node:
    """`z / abs(z)`, and 0 at 0."""
    return _direction(z, complex_abs(z))


def angle(input: Node) -> Node:
    """The argument, from -pi to pi. Its gradient at 0 is 0."""
    x, y = prims.real(input), prims.imag(input)
    at_origin = prims.equal(input, 0)
    moving = prims.atan2(prims.select(at_origin, 0, y), prims.select(at_origin, 1, x))
    return prims.select(at_origin, prims.stop_gradient(_angle_of_zero(x, y)), moving)


def _angle_of_zero(x: Node, y: Node) -> Node:
    return prims.copysign(prims.select(prims.copysign(1, x) < 0, prims.constant(math.pi, x.dtype), 0), y)


def adjoint(x: Node) -> Node:
    """The conjugate, with the last two axes swapped."""
    require_least_rank("x", x, 2)
    return prims.conj(prims.transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2)))


def view_as_real(input: Node) -> Node:
    """The real and the imaginary part, along a new last axis. The result is a copy."""
    _require_complex(input)
    return interleaved(prims.real(input), prims.imag(input))


def interleaved(first: Node, second: Node) -> Node:
    """Two tensors of one shape, side by side along a new last axis."""
    is_first = prims.equal(prims.cast(prims.iota((2,), 0), dtypes.int32), 0)
    return prims.select(is_first, *(prims.reshape(part, (*part.shape, 1)) for part in (first, second)))
