"""Resizing, and pooling to a given size."""

from .._adapters import adaptive_pooling as pooling
from .._adapters import resampling
from .._bind import REQUIRED, function, grad_primitive, primitive
from .._spellings import also_from_input

_GRID = {"align_corners": False, "half_pixel_centers": False}

ResizeNearestNeighbor = primitive("ResizeNearestNeighbor", resampling.resize_nearest, size=REQUIRED, **_GRID)
ResizeNearestNeighborV2 = primitive("ResizeNearestNeighborV2", resampling.resize_nearest, **_GRID)
ResizeBilinear = primitive("ResizeBilinear", resampling.resize_bilinear, size=REQUIRED, **_GRID)
ResizeBilinearV2 = primitive("ResizeBilinearV2", resampling.resize_bilinear, **_GRID)
AdaptiveAvgPool2D = primitive("AdaptiveAvgPool2D", pooling.adaptive_avg_pool2d, output_size=REQUIRED)
AdaptiveAvgPool3D = primitive("AdaptiveAvgPool3D", pooling.adaptive_avg_pool3d, output_size=REQUIRED)
AdaptiveMaxPool2D = primitive("AdaptiveMaxPool2D", pooling.adaptive_max_pool2d_with_indices, output_size=REQUIRED)
AdaptiveMaxPool3D = primitive("AdaptiveMaxPool3D", pooling.adaptive_max_pool3d_with_indices)
ResizeBicubic = primitive("ResizeBicubic", resampling.resize_bicubic, **_GRID)
ResizeLinear1D = primitive(
    "ResizeLinear1D", resampling.resize_linear_1d, coordinate_transformation_mode="align_corners"
)
UpsampleNearest3D = primitive("UpsampleNearest3D", resampling.upsample_nearest_3d)
UpsampleTrilinear3D = primitive("UpsampleTrilinear3D", resampling.upsample_trilinear_3d, align_corners=False)

ResizeNearestNeighborGrad = grad_primitive("ResizeNearestNeighborGrad", resampling.resize_nearest_grad, **_GRID)
ResizeBilinearGrad = grad_primitive("ResizeBilinearGrad", resampling.resize_bilinear_grad, **_GRID)
AdaptiveAvgPool2DGrad = also_from_input(grad_primitive("AdaptiveAvgPool2DGrad", pooling.adaptive_avg_pool2d_grad))
AdaptiveAvgPool3DGrad = also_from_input(grad_primitive("AdaptiveAvgPool3DGrad", pooling.adaptive_avg_pool3d_grad))

interpolate = upsample = function(resampling.interpolate)
adaptive_avg_pool1d = function(pooling.adaptive_avg_pool1d)
adaptive_avg_pool2d = function(pooling.adaptive_avg_pool2d)
adaptive_avg_pool3d = function(pooling.adaptive_avg_pool3d)
adaptive_max_pool1d = function(pooling.adaptive_max_pool1d)
adaptive_max_pool2d = function(pooling.adaptive_max_pool2d)
adaptive_max_pool3d = function(pooling.adaptive_max_pool3d)
