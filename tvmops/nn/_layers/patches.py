"""Unfolding and unpooling, the Lp and fractional pools, and other layers on the planes of images."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...frontend.tensors.tensor import Tensor
from .._from_function import REQUIRED, layer

__all__ = [
    "CentralCrop",
    "ChannelShuffle",
    "FractionalMaxPool2d",
    "FractionalMaxPool3d",
    "ImageGradients",
    "LPPool1d",
    "LPPool2d",
    "MaxUnpool1d",
    "MaxUnpool2d",
    "MaxUnpool3d",
    "Unfold",
]

_LP = {"norm_type": REQUIRED, "kernel_size": REQUIRED, "stride": None, "ceil_mode": False}
_UNPOOLING = {"kernel_size": REQUIRED, "stride": None, "padding": 0}
_FRACTIONAL = {"output_size": None, "output_ratio": None, "return_indices": False, "_random_samples": None}


def _unpooling(function: Any) -> Any:
    def unpool(x: Tensor, indices: Tensor, output_size: Any = None, **settings: Any) -> Tensor:
        """Called with pooled values, their indices and perhaps an `output_size`, it puts them back among zeros."""
        return function(x, indices, output_size=output_size, **settings)

    return unpool


def _unfold(input_x: Tensor, ksizes: Any, strides: Any, rates: Any, padding: str) -> Tensor:
    """The windows of NCHW images, as (N, taps * C, rows, columns). The sizes are given as (1, rows, columns, 1)."""
    sizes, steps, gaps = ((1, 1, *each[1:3]) for each in (ksizes, strides, rates))
    return ops.ExtractImagePatches(sizes, steps, gaps, padding)(input_x)


def _central_crop(image: Tensor, central_fraction: float) -> Tensor:
    """The middle `central_fraction` of each of the last two axes."""
    top, left = (int((length - length * central_fraction) / 2) for length in image.shape[-2:])
    return image[..., top : image.shape[-2] - top, left : image.shape[-1] - left]


def _image_gradients(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's difference to the one below it and to the one on its right, which at the edge is 0."""
    return images.diff(1, -2, append=images[..., -1:, :]), images.diff(1, -1, append=images[..., -1:])


LPPool1d = layer("LPPool1d", ops.lp_pool1d, **_LP)
LPPool2d = layer("LPPool2d", ops.lp_pool2d, **_LP)
MaxUnpool1d = layer("MaxUnpool1d", _unpooling(ops.max_unpool1d), **_UNPOOLING)
MaxUnpool2d = layer("MaxUnpool2d", _unpooling(ops.max_unpool2d), **_UNPOOLING)
MaxUnpool3d = layer("MaxUnpool3d", _unpooling(ops.max_unpool3d), **_UNPOOLING)
FractionalMaxPool2d = layer("FractionalMaxPool2d", ops.fractional_max_pool2d, kernel_size=REQUIRED, **_FRACTIONAL)
FractionalMaxPool3d = layer("FractionalMaxPool3d", ops.fractional_max_pool3d, kernel_size=REQUIRED, **_FRACTIONAL)
Unfold = layer("Unfold", _unfold, ksizes=REQUIRED, strides=REQUIRED, rates=REQUIRED, padding="valid")
ChannelShuffle = layer("ChannelShuffle", ops.channel_shuffle, groups=REQUIRED)
CentralCrop = layer("CentralCrop", _central_crop, central_fraction=REQUIRED)
ImageGradients = layer("ImageGradients", _image_gradients)
