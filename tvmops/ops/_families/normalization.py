"""Normalisation, and the bias of a channel."""

from ...library import channel_norms
from .._adapters import norm_gradients, normalization, rescaling
from .._bind import function, grad_primitive, primitive

_AXES = {"begin_norm_axis": 1, "begin_params_axis": 1}
_BATCH = {"is_training": False, "epsilon": 1e-5}
_NEIGHBOURS = {"depth_radius": 5, "bias": 1.0, "alpha": 1.0, "beta": 0.5}

LayerNorm = primitive("LayerNorm", normalization.layer_norm, **_AXES, epsilon=1e-7)
BatchNorm = primitive("BatchNorm", normalization.batch_norm_with_statistics, **_BATCH, momentum=0.1, data_format="NCHW")
InstanceNorm = primitive("InstanceNorm", normalization.instance_norm, epsilon=1e-5, momentum=0.1)
RmsNorm = primitive("RmsNorm", rescaling.rms_norm, epsilon=1e-6)
L2Normalize = primitive("L2Normalize", rescaling.l2_normalize, axis=0, epsilon=1e-4)
LRN = primitive("LRN", rescaling.lrn, **_NEIGHBOURS, norm_region="ACROSS_CHANNELS")
BiasAdd = primitive("BiasAdd", normalization.bias_add, data_format="NCHW")

LayerNormGrad = grad_primitive("LayerNormGrad", norm_gradients.layer_norm_grad, **_AXES, epsilon=1e-7)
LayerNormGradGrad = grad_primitive("LayerNormGradGrad", norm_gradients.layer_norm_grad_grad, **_AXES)
BatchNormGrad = grad_primitive("BatchNormGrad", norm_gradients.batch_norm_grad, **_BATCH, data_format="NCHW")
BatchNormGradGrad = grad_primitive(
    "BatchNormGradGrad", norm_gradients.batch_norm_grad_grad, **_BATCH, data_format="NCHW"
)
InstanceNormGrad = grad_primitive("InstanceNormGrad", norm_gradients.instance_norm_grad, epsilon=0.0, momentum=0.1)
L2NormalizeGrad = grad_primitive("L2NormalizeGrad", rescaling.l2_normalize_grad, axis=0, epsilon=1e-4)
LRNGrad = grad_primitive("LRNGrad", rescaling.lrn_grad, **_NEIGHBOURS)
BiasAddGrad = grad_primitive("BiasAddGrad", normalization.bias_add_grad, data_format="NCHW")

batch_norm = function(normalization.batch_norm)
group_norm = function(channel_norms.group_norm)
layer_norm = function(rescaling.layer_norm)
rms_norm = function(rescaling.rms_norm)
lrn = function(rescaling.lrn)
bias_add = function(normalization.bias_add)
