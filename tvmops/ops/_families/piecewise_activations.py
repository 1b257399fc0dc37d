"""Activations made of straight or quadratic pieces."""

from ...library import piecewise_activations as library
from .._adapters import piecewise_activations as adapters
from .._bind import function, methods, primitive

ReLU6 = primitive("ReLU6", library.relu6)
PReLU = primitive("PReLU", library.prelu)
HSigmoid = primitive("HSigmoid", library.hardsigmoid)
HSwish = primitive("HSwish", library.hardswish)
HShrink = primitive("HShrink", library.hardshrink, lambd=0.5)
SoftShrink = primitive("SoftShrink", library.softshrink, lambd=0.5)

relu6 = function(library.relu6)
leaky_relu = function(library.leaky_relu)
prelu = function(library.prelu)
hardtanh = function(adapters.hardtanh)
hardsigmoid = function(library.hardsigmoid)
hardswish = function(library.hardswish)
hardshrink = function(library.hardshrink)
softshrink = soft_shrink = function(library.softshrink)
threshold = function(library.threshold)

methods(hardshrink, soft_shrink=softshrink)
