"""The gradient ops of elementwise functions and activations."""

from ...library import smooth_activations
from .._adapters import pointwise_grads
from .._bind import grad_primitive
from .._promotion import floats_only

AbsGrad = grad_primitive("AbsGrad", pointwise_grads.abs_grad)
SqrtGrad = grad_primitive("SqrtGrad", pointwise_grads.sqrt_grad)
RsqrtGrad = grad_primitive("RsqrtGrad", pointwise_grads.rsqrt_grad)
ReciprocalGrad = grad_primitive("ReciprocalGrad", pointwise_grads.reciprocal_grad)
InvGrad = grad_primitive("InvGrad", pointwise_grads.reciprocal_grad)
AsinGrad = grad_primitive("AsinGrad", pointwise_grads.asin_grad)
ACosGrad = grad_primitive("ACosGrad", pointwise_grads.acos_grad)
AtanGrad = grad_primitive("AtanGrad", pointwise_grads.atan_grad)
AsinhGrad = grad_primitive("AsinhGrad", pointwise_grads.asinh_grad)
AcoshGrad = grad_primitive("AcoshGrad", pointwise_grads.acosh_grad)
TanhGrad = grad_primitive("TanhGrad", pointwise_grads.tanh_grad)
SigmoidGrad = grad_primitive("SigmoidGrad", pointwise_grads.sigmoid_grad)
SoftplusGrad = grad_primitive("SoftplusGrad", pointwise_grads.softplus_grad)
EluGrad = grad_primitive("EluGrad", pointwise_grads.elu_grad)
SeluGrad = grad_primitive("SeluGrad", pointwise_grads.selu_grad)
ReluGrad = grad_primitive("ReluGrad", pointwise_grads.relu_grad)
ReLU6Grad = grad_primitive("ReLU6Grad", pointwise_grads.relu6_grad)
HSigmoidGrad = grad_primitive("HSigmoidGrad", pointwise_grads.hardsigmoid_grad)
HSwishGrad = grad_primitive("HSwishGrad", pointwise_grads.hardswish_grad)
HShrinkGrad = grad_primitive("HShrinkGrad", pointwise_grads.shrink_grad, lambd=0.5)
SoftShrinkGrad = grad_primitive("SoftShrinkGrad", pointwise_grads.shrink_grad, lambd=0.5)
MaximumGradGrad = grad_primitive("MaximumGradGrad", pointwise_grads.maximum_grad_grad, grad_x=True, grad_y=True)
MinimumGradGrad = grad_primitive("MinimumGradGrad", pointwise_grads.minimum_grad_grad, grad_x=True, grad_y=True)
GeLUGrad = GeluGrad = grad_primitive("GeLUGrad", pointwise_grads.gelu_grad)
FastGeLUGrad = grad_primitive("FastGeLUGrad", floats_only(smooth_activations.fast_gelu_grad))
SiLUGrad = grad_primitive("SiLUGrad", floats_only(smooth_activations.silu_grad))
LogSoftmaxGrad = grad_primitive("LogSoftmaxGrad", pointwise_grads.log_softmax_grad, axis=-1)
PReLUGrad = grad_primitive("PReLUGrad", pointwise_grads.prelu_grad)
