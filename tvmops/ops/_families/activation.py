"""The basic activations."""

from ...library import activation as library
from .._adapters import activation as adapters
from .._bind import both_forms, function, methods, primitive
from .._promotion import in_float

ReLU = primitive("ReLU", library.relu)
Tanh = primitive("Tanh", adapters.tanh)
Sigmoid, sigmoid = both_forms("Sigmoid", in_float(library.sigmoid))
GeLU = Gelu = primitive("GeLU", in_float(library.gelu_tanh))
Softmax = primitive("Softmax", adapters.softmax, axis=-1)

relu = function(library.relu)
tanh = function(adapters.tanh)
gelu = function(in_float(library.gelu))
softmax = function(adapters.softmax)

methods(relu, tanh, sigmoid, softmax)
