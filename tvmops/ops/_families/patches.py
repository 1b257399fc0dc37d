"""Folding, unfolding and unpooling, and further pools."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._errors import explaining
from ...frontend.calls.eager import op
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import int64
from .._adapters import patches as adapters
from .._adapting import spelled
from .._bind import REQUIRED, exported, function, methods, primitive
from .random import rand

_UNPOOLING = {"ksize": REQUIRED, "strides": 0, "pads": 0, "output_shape": ()}
_FRACTIONAL = {"ksize": REQUIRED, "output_shape": REQUIRED}

Im2Col = primitive("Im2Col", adapters.im2col, ksizes=REQUIRED, strides=1, dilations=1, pads=0)
Col2Im = primitive("Col2Im", adapters.col2im, kernel_size=REQUIRED, dilation=1, padding=0, stride=1)
ExtractImagePatches = primitive(
    "ExtractImagePatches", adapters.image_patches, ksizes=REQUIRED, strides=REQUIRED, rates=REQUIRED, padding="valid"
)
MaxUnpool2D = primitive("MaxUnpool2D", adapters.unpooling_in_format(2), **_UNPOOLING, data_format="NCHW")
MaxUnpool3D = primitive("MaxUnpool3D", adapters.unpooling_in_format(3), **_UNPOOLING, data_format="NCDHW")
MaxPoolWithArgmaxV2 = primitive(
    "MaxPoolWithArgmaxV2",
    adapters.pooling_with_argmax(2),
    **{"kernel_size": REQUIRED, "strides": None, "pads": 0, "dilation": 1, "ceil_mode": False, "argmax_type": int64},
)
MaxPool3DWithArgmax = primitive(
    "MaxPool3DWithArgmax",
    adapters.max_pool_3d_with_argmax,
    **dict.fromkeys(("ksize", "strides", "pads"), REQUIRED),
    **{"dilation": 1, "ceil_mode": False, "data_format": "NCDHW", "argmax_type": int64},
)
FractionalMaxPoolWithFixedKsize = primitive(
    "FractionalMaxPoolWithFixedKsize", adapters.fractional_pool, **_FRACTIONAL, data_format="NCHW"
)
FractionalMaxPool3DWithFixedKsize = primitive(
    "FractionalMaxPool3DWithFixedKsize", adapters.fractional_pool, **_FRACTIONAL, data_format="NCDHW"
)

unfold, fold = function(adapters.unfold), function(adapters.fold)
col2im = function(
    spelled(adapters.col2im, "col2im(input_x, output_size, kernel_size, dilation, padding_value, stride)")
)
max_unpool1d, max_unpool2d, max_unpool3d = (function(adapters.unpooling(rank)) for rank in (1, 2, 3))
lp_pool1d, lp_pool2d = (function(adapters.lp_pooling(rank)) for rank in (1, 2))
methods(unfold, fold, col2im)


def _fractional(rank: int) -> Callable[..., Any]:
    run = op(adapters.fractional_pool, name := f"fractional_max_pool{rank}d")

    def pool(
        input: Tensor,
        kernel_size: Any,
        output_size: Any = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """The largest elements of unevenly spaced windows, by chance or by a sample for each channel and axis."""
        with explaining(name):
            counts = adapters.fractional_sizes(input.shape[-rank:], output_size, output_ratio)
        samples = rand(*input.shape[:-rank], rank) if _random_samples is None else _random_samples
        found = run(input, samples, kernel_size, counts, "NC" + "DHW"[-rank:])
        return found if return_indices else found[0]

    pool.__name__ = pool.__qualname__ = name
    return exported(pool)


fractional_max_pool2d: Callable[..., Any] = _fractional(2)
fractional_max_pool3d: Callable[..., Any] = _fractional(3)
