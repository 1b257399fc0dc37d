"""The basic activations."""

from ...library import activation as library
from .._bind import function, methods, primitive

ReLU = primitive("ReLU", library.relu)
Tanh = primitive("Tanh", library.tanh)
Sigmoid = primitive("Sigmoid", library.sigmoid)
GeLU = Gelu = primitive("GeLU", library.gelu_tanh)
Softmax = primitive("Softmax", library.softmax, axis=-1)

relu = function(library.relu)
tanh = function(library.tanh)
sigmoid = function(library.sigmoid)
gelu = function(library.gelu)
softmax = function(library.softmax)

methods(relu, tanh, sigmoid, softmax)
