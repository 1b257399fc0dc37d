"""Activations built from exponentials."""

from ...library import smooth_activations as library
from .._adapters import activation as adapters
from .._adapting import spelled
from .._bind import both_forms, function, methods, primitive
from .._promotion import in_float, keeping_dtype

Elu, elu = both_forms("Elu", spelled(library.elu, "elu(input_x, alpha=1.0)"), alpha=1.0)
CeLU = primitive("CeLU", library.celu, alpha=1.0)
SeLU, selu = both_forms("SeLU", keeping_dtype(spelled(library.selu, "selu(input_x)")))
FastGeLU = FastGelu = primitive("FastGeLU", library.fast_gelu)
Softplus = primitive("Softplus", spelled(library.plain_softplus, "plain_softplus(input_x)"))
Mish = primitive("Mish", library.mish)
Softsign = primitive("Softsign", library.softsign)
LogSoftmax = primitive("LogSoftmax", adapters.log_softmax, axis=-1)
GLU = primitive("GLU", library.glu, axis=-1)

celu = function(library.celu)
silu = function(library.silu)
fast_gelu = function(library.fast_gelu)
softplus = function(library.softplus)
logsigmoid = function(library.logsigmoid)
mish = function(library.mish)
softsign = function(library.softsign)
tanhshrink = function(in_float(library.tanhshrink))
log_softmax = function(adapters.log_softmax)
softmin = function(adapters.softmin)
glu = function(library.glu)
swiglu = function(library.swiglu)

methods(log_softmax)
