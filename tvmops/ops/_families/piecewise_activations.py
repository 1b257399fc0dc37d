"""Activations made of straight or quadratic pieces."""

from ...library import piecewise_activations as library
from .._adapters import activation as adapters
from .._adapting import spelled
from .._bind import both_forms, function, methods, primitive
from .._promotion import floats_only, keeping_dtype

ReLU6 = primitive("ReLU6", library.relu6)
PReLU = primitive("PReLU", library.prelu)
HSigmoid, hardsigmoid = both_forms("HSigmoid", keeping_dtype(library.hardsigmoid))
HSwish, hardswish = both_forms("HSwish", keeping_dtype(library.hardswish))
HShrink = primitive("HShrink", library.hardshrink, lambd=0.5)
SoftShrink, softshrink = both_forms("SoftShrink", floats_only(library.softshrink), lambd=0.5)

relu6 = function(library.relu6)
leaky_relu = function(spelled(library.leaky_relu, "leaky_relu(input, alpha=0.2)"))
prelu = function(library.prelu)
hardtanh = function(adapters.hardtanh)
hardshrink = function(library.hardshrink)
soft_shrink = softshrink
threshold = function(library.threshold)

methods(hardshrink, soft_shrink=softshrink)
