"""Sampling images, boxes and colours."""

from ...library import colours
from .._adapters import detection as adapters
from .._bind import REQUIRED, both_forms, function, primitive

_SAMPLING = {"interpolation_mode": "bilinear", "padding_mode": "zeros", "align_corners": False}
_DELTAS = {"means": (0.0, 0.0, 0.0, 0.0), "stds": (1.0, 1.0, 1.0, 1.0)}
_BINS = dict.fromkeys(("pooled_height", "pooled_width", "spatial_scale"), REQUIRED)

GridSampler2D = primitive("GridSampler2D", adapters.grid_sampler, **_SAMPLING)
GridSampler3D = primitive("GridSampler3D", adapters.grid_sampler, **_SAMPLING)
grid_sample = function(adapters.grid_sample)
AffineGrid, affine_grid = both_forms("AffineGrid", adapters.affine_grid, align_corners=False)
CropAndResize, crop_and_resize = both_forms(
    "CropAndResize", adapters.crop_and_resize, method="bilinear", extrapolation_value=0.0
)
ROIAlign = primitive("ROIAlign", adapters.roi_align, **_BINS, sample_num=2, roi_end_mode=1)
deformable_conv2d = function(adapters.deformable_conv2d)

IOU, iou = both_forms("IOU", adapters.iou, mode="iou")
BoundingBoxEncode, bounding_box_encode = both_forms("BoundingBoxEncode", adapters.bounding_box_encode, **_DELTAS)
BoundingBoxDecode, bounding_box_decode = both_forms(
    "BoundingBoxDecode", adapters.bounding_box_decode, max_shape=REQUIRED, **_DELTAS, wh_ratio_clip=0.016
)
CheckValid, check_valid = both_forms("CheckValid", adapters.check_valid)
NMSWithMask = primitive("NMSWithMask", adapters.nms_with_mask, iou_threshold=0.5)
NonMaxSuppressionV3 = primitive("NonMaxSuppressionV3", adapters.non_max_suppression)

RGBToHSV = primitive("RGBToHSV", colours.rgb_to_hsv)
HSVToRGB = primitive("HSVToRGB", colours.hsv_to_rgb)
AdjustHue = primitive("AdjustHue", colours.adjust_hue)
AdjustSaturation = primitive("AdjustSaturation", colours.adjust_saturation)
