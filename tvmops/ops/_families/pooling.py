"""Pooling."""

from functools import partial

from .._adapters import pooling as adapters
from .._bind import check_when_made, function, grad_primitive, primitive
from .._spellings import as_function, or_older

_WINDOW = {"kernel_size": 1, "strides": 1, "pad_mode": "valid"}
_PLANAR = {**_WINDOW, "data_format": "NCHW"}

MaxPool = primitive("MaxPool", adapters.max_pool, **_PLANAR)
AvgPool = primitive("AvgPool", adapters.avg_pool, **_PLANAR)
MaxPoolWithArgmax = primitive("MaxPoolWithArgmax", adapters.max_pool_with_argmax, **_PLANAR)
MaxPool3D = primitive("MaxPool3D", adapters.max_pool_3d, **_WINDOW, pad_list=0, ceil_mode=None, data_format="NCDHW")
AvgPool3D = primitive(
    "AvgPool3D",
    adapters.avg_pool_3d,
    **_WINDOW,
    pad=0,
    ceil_mode=False,
    count_include_pad=True,
    divisor_override=0,
    data_format="NCDHW",
)
MaxPoolGrad = grad_primitive("MaxPoolGrad", adapters.max_pool_grad, **_PLANAR)
MaxPoolGradWithArgmax = grad_primitive("MaxPoolGradWithArgmax", adapters.max_pool_grad_with_argmax, **_PLANAR)
AvgPoolGrad = grad_primitive("AvgPoolGrad", adapters.avg_pool_grad, **_PLANAR)
check_when_made(partial(adapters.check_attributes, 2), MaxPool, AvgPool, MaxPoolWithArgmax)
check_when_made(partial(adapters.check_attributes, 2), MaxPoolGrad, MaxPoolGradWithArgmax, AvgPoolGrad)
check_when_made(partial(adapters.check_attributes, 3), MaxPool3D, AvgPool3D)

max_pool2d = function(adapters.max_pool2d)
max_pool3d = function(adapters.max_pool3d)
avg_pool1d = function(adapters.avg_pool1d)
avg_pool2d = or_older(function(adapters.avg_pool2d), as_function(AvgPool), "strides", "pad_mode", "data_format")
avg_pool3d = function(adapters.avg_pool3d)
