"""Pooling."""

from functools import partial

from ...library import pooling as library
from .._bind import check_when_made, function, grad_primitive, primitive
from .._spellings import as_function, or_older

_WINDOW = {"kernel_size": 1, "strides": 1, "pad_mode": "valid"}
_PLANAR = {**_WINDOW, "data_format": "NCHW"}

MaxPool = primitive("MaxPool", library.max_pool, **_PLANAR)
AvgPool = primitive("AvgPool", library.avg_pool, **_PLANAR)
MaxPoolWithArgmax = primitive("MaxPoolWithArgmax", library.max_pool_with_argmax, **_PLANAR)
MaxPool3D = primitive("MaxPool3D", library.max_pool_3d, **_WINDOW, pad_list=0, ceil_mode=None, data_format="NCDHW")
AvgPool3D = primitive(
    "AvgPool3D",
    library.avg_pool_3d,
    **_WINDOW,
    pad=0,
    ceil_mode=False,
    count_include_pad=True,
    divisor_override=0,
    data_format="NCDHW",
)
MaxPoolGrad = grad_primitive("MaxPoolGrad", library.max_pool_grad, **_PLANAR)
MaxPoolGradWithArgmax = grad_primitive("MaxPoolGradWithArgmax", library.max_pool_grad_with_argmax, **_PLANAR)
AvgPoolGrad = grad_primitive("AvgPoolGrad", library.avg_pool_grad, **_PLANAR)
check_when_made(partial(library.check_attributes, 2), MaxPool, AvgPool, MaxPoolWithArgmax)
check_when_made(partial(library.check_attributes, 2), MaxPoolGrad, MaxPoolGradWithArgmax, AvgPoolGrad)
check_when_made(partial(library.check_attributes, 3), MaxPool3D, AvgPool3D)

max_pool2d = function(library.max_pool2d)
max_pool3d = function(library.max_pool3d)
avg_pool1d = function(library.avg_pool1d)
avg_pool2d = or_older(function(library.avg_pool2d), as_function(AvgPool), "strides", "pad_mode", "data_format")
avg_pool3d = function(library.avg_pool3d)
