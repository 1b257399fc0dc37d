"""Convolution."""

from functools import partial

from .._adapters import convolution as adapters
from .._bind import REQUIRED, check_when_made, function, grad_primitive, primitive

_SIZES = {"out_channel": REQUIRED, "kernel_size": REQUIRED}
_STEPS = {"stride": 1, "dilation": 1, "group": 1}
_FORWARD = {**_SIZES, "mode": 1, "pad_mode": "valid", "pad": 0, **_STEPS}
_BACKWARD = {**_SIZES, "pad_mode": "valid", "pad": 0, "pad_list": None, "mode": 1, **_STEPS, "data_format": "NCHW"}

Conv2D = primitive("Conv2D", adapters.conv_primitive(2), **_FORWARD, data_format="NCHW")
Conv3D = primitive("Conv3D", adapters.conv_primitive(3), **_FORWARD, data_format="NCDHW")
Conv2DBackpropInput = primitive("Conv2DBackpropInput", adapters.conv2d_backprop_input, **_BACKWARD)
Conv2DTranspose = primitive("Conv2DTranspose", adapters.conv2d_backprop_input, **_BACKWARD)
Conv2DBackpropFilter = grad_primitive("Conv2DBackpropFilter", adapters.conv2d_backprop_filter, **_BACKWARD)
Conv3DTranspose = primitive(
    "Conv3DTranspose",
    adapters.conv3d_transpose_primitive,
    in_channel=REQUIRED,
    **_FORWARD,
    output_padding=0,
    data_format="NCDHW",
)
check_when_made(partial(adapters.Attributes, 2), Conv2D, Conv2DBackpropInput, Conv2DTranspose, Conv2DBackpropFilter)
check_when_made(partial(adapters.Attributes, 3), Conv3D, Conv3DTranspose)

conv1d = function(adapters.conv1d)
conv2d = function(adapters.conv2d)
conv3d = function(adapters.conv3d)
conv3d_transpose = function(adapters.conv3d_transpose)
