"""Activations built from exponentials."""

from ...library import smooth_activations as library
from .._bind import function, methods, primitive

Elu = primitive("Elu", library.elu, alpha=1.0)
CeLU = primitive("CeLU", library.celu, alpha=1.0)
SeLU = primitive("SeLU", library.selu)
FastGeLU = FastGelu = primitive("FastGeLU", library.fast_gelu)
Softplus = primitive("Softplus", library.plain_softplus)
Mish = primitive("Mish", library.mish)
Softsign = primitive("Softsign", library.softsign)
LogSoftmax = primitive("LogSoftmax", library.log_softmax, axis=-1)
GLU = primitive("GLU", library.glu, axis=-1)

elu = function(library.elu)
celu = function(library.celu)
selu = function(library.selu)
silu = function(library.silu)
fast_gelu = function(library.fast_gelu)
softplus = function(library.softplus)
logsigmoid = function(library.logsigmoid)
mish = function(library.mish)
softsign = function(library.softsign)
tanhshrink = function(library.tanhshrink)
log_softmax = function(library.log_softmax)
softmin = function(library.softmin)
glu = function(library.glu)
swiglu = function(library.swiglu)

methods(log_softmax)
