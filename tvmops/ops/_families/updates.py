"""Optimisers' updates. `use_locking` is accepted and means nothing, since no two kernels write one tensor at once."""

from .._adapters import adam, updates
from .._bind import REQUIRED, primitive

Adam = primitive("Adam", adam.adam, use_locking=False, use_nesterov=False)
AdamWeightDecay = primitive("AdamWeightDecay", adam.adam_weight_decay, use_locking=False)
ApplyAdaMax = primitive("ApplyAdaMax", adam.adamax)
ApplyAdamWithAmsgrad = primitive(
    "ApplyAdamWithAmsgrad", adam.amsgrad, beta1=0.9, beta2=0.999, epsilon=1e-8, use_locking=False
)
ApplyAdamWithAmsgradV2 = primitive("ApplyAdamWithAmsgradV2", adam.amsgrad_v2, use_locking=False)
LambApplyOptimizerAssign = primitive("LambApplyOptimizerAssign", adam.lamb_direction)
LambApplyWeightAssign = primitive("LambApplyWeightAssign", adam.lamb_step)

ApplyAdadelta = primitive("ApplyAdadelta", updates.adadelta)
ApplyAdagrad = primitive("ApplyAdagrad", updates.adagrad, update_slots=True)
ApplyAdagradDA = primitive("ApplyAdagradDA", updates.adagrad_da, use_locking=False)
ApplyAdagradV2 = primitive("ApplyAdagradV2", updates.adagrad, epsilon=REQUIRED, update_slots=True)
ApplyAddSign = primitive("ApplyAddSign", updates.add_sign)
ApplyCenteredRMSProp = primitive("ApplyCenteredRMSProp", updates.centered_rms_prop, use_locking=False)
ApplyFtrl = primitive("ApplyFtrl", updates.ftrl, use_locking=False)
ApplyGradientDescent = primitive("ApplyGradientDescent", updates.gradient_descent)
ApplyKerasMomentum = primitive("ApplyKerasMomentum", updates.keras_momentum, use_locking=False, use_nesterov=False)
ApplyMomentum = primitive(
    "ApplyMomentum", updates.apply_momentum, use_nesterov=False, use_locking=False, gradient_scale=1.0
)
ApplyPowerSign = primitive("ApplyPowerSign", updates.power_sign)
ApplyProximalAdagrad = primitive("ApplyProximalAdagrad", updates.proximal_adagrad, use_locking=False)
ApplyProximalGradientDescent = primitive("ApplyProximalGradientDescent", updates.proximal_gradient_descent)
ApplyRMSProp = primitive("ApplyRMSProp", updates.rms_prop, use_locking=False)
SGD = primitive("SGD", updates.sgd, dampening=0.0, weight_decay=0.0, nesterov=False)
