"""The parts of complex numbers."""

from ...frontend.tensors.tensor import Tensor
from ...library import complex_numbers as library
from .._adapting import floating
from .._bind import both_forms, exported, function, methods, primitive

Complex = primitive("Complex", library.make_complex)
ComplexAbs = primitive("ComplexAbs", library.complex_abs)
Conj = primitive("Conj", library.conj)
Real = primitive("Real", library.real)
Imag = primitive("Imag", library.imag)
Angle, angle = both_forms("Angle", floating(library.angle))
Polar = primitive("Polar", library.polar)

conj = function(library.conj)
real = function(library.real)
imag = function(library.imag)
polar = function(library.polar)
isreal = function(library.isreal)
adjoint = function(library.adjoint)
view_as_real = function(library.view_as_real)


@exported
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is complex."""
    if not isinstance(input, Tensor):
        raise TypeError(f"is_complex: `input` got {type(input).__name__}. Pass a Tensor.")
    return input.dtype.is_complex


methods(conj, real, imag, angle, isreal, adjoint, is_complex)
methods(H=property(lambda self: conj(self.T)), mH=property(lambda self: adjoint(self)))
