import colorsys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from tvmops.dataset import transforms as T
from tvmops.dataset import vision as V

X = np.random.default_rng(0).integers(20, 200, (12, 12, 3), "uint8")
GREY = (X @ [0.299, 0.587, 0.114])[..., None]
RAMP = np.add.outer(np.arange(12) * 8, np.arange(16) * 4)[..., None].repeat(3, 2).astype("uint8")
STRETCHED = (X - X.min((0, 1))) * (255 / np.ptp(X, (0, 1)))
PLANES = X.transpose(2, 0, 1)


@pytest.mark.parametrize(
    ("transform", "wanted"),
    [
        (V.CenterCrop((4, 6)), X[4:8, 3:9]),
        (V.Crop((1, 2), 5), X[1:6, 2:7]),
        (V.Pad((1, 2, 3, 0), padding_mode=V.Border.REFLECT), np.pad(X, [(2, 0), (1, 3), (0, 0)], "reflect")),
        (V.RandomCrop(14, 1, fill_value=9), np.pad(X, [(1, 1), (1, 1), (0, 0)], constant_values=9)),
        (V.Resize(24, V.Inter.NEAREST), X.repeat(2, 0).repeat(2, 1)),
        (V.Resize((6, 12), V.Inter.AREA), X.reshape(6, 2, 12, 3).mean(1)),
        (V.RandomResizedCrop(12, (1, 1), (1, 1)), X),
        (V.HorizontalFlip(), X[:, ::-1]),
        (V.VerticalFlip(), X[::-1]),
        (V.RandomVerticalFlip(0), X),
        (V.Rotate(90), np.rot90(X)),
        (V.Affine(90, (0, 0), 1, 0), np.rot90(X, -1)),
        (V.Affine(0, (0.25, 0), 1, 0), np.pad(X, [(0, 0), (3, 0), (0, 0)])[:, :12]),
        (V.AdjustBrightness(0.5), X / 2),
        (V.AdjustContrast(0.5), (X + GREY.mean()) / 2),
        (V.AdjustSaturation(0.5), (X + GREY) / 2),
        (V.RandomColor((0.5, 0.5)), (X + GREY) / 2),
        (V.RandomColorAdjust(brightness=(0.5, 0.5)), X / 2),
        (V.AdjustGamma(2), X / 255 * X),
        (V.AutoContrast(), STRETCHED),
        (V.RandomAutoContrast(prob=1), STRETCHED),
        (V.RandomInvert(1), 255 - X),
        (V.Solarize(100), np.where(X < 100, X, 255 - X)),
        (V.Posterize(2), X // 64 * 64),
        (V.RandomGrayscale(1), GREY.repeat(3, 2)),
        (V.HWC2CHW(), PLANES),
        (T.Compose([V.ToPIL(), Image.Image.copy, V.ToTensor(), lambda x: x * 255]), PLANES),
        (V.Rescale(2, 7), X * 2.0 + 7),
        (V.Normalize([1, 2, 3], [0.1, 0.2, 0.4]), (X - [1, 2, 3]) / [0.1, 0.2, 0.4]),
        (T.Compose([V.HWC2CHW(), V.RandomErasing(1, (1, 1), (1, 1), 7)]), np.full_like(PLANES, 7)),
        (V.CutOut(30), X * 0),
        (T.RandomApply([V.Invert()], 0), X),
        (T.RandomChoice([V.Invert()]), 255 - X),
        (T.RandomOrder([V.Invert(), V.VerticalFlip()]), 255 - X[::-1]),
        (T.Compose([T.Duplicate(), T.Concatenate(1), T.Slice(None, slice(6, 18))]), np.roll(X, 6, 1)),
        (T.Compose([T.Fill(3), T.PadEnd([13, None, 1], 3), T.TypeCast(np.int32)]), np.full((13, 12, 1), 3)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_against_numpy(transform, wanted):
    found = transform(X)
    assert isinstance(found, np.ndarray) and found.shape == wanted.shape
    assert abs(found.astype(float) - wanted).max() < 1.5


def test_filters_and_hue():
    assert abs(V.GaussianBlur(5, 1.0)(X) - ndimage.gaussian_filter(X * 1.0, (1, 1, 0)))[3:-3, 3:-3].max() < 9
    smooth = ndimage.convolve(X * 1.0, np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]])[..., None] / 13)
    assert abs(V.RandomAdjustSharpness(0, 1)(X) - smooth)[1:-1, 1:-1].max() < 1
    assert V.AdjustHue(1 / 3)(np.uint8([[[255, 0, 0]]]))[0, 0] / 255 == pytest.approx(
        colorsys.hsv_to_rgb(1 / 3, 1, 1), abs=0.03
    )
    levels = V.Equalize()(np.tile(X // 2, (9, 9, 1)))
    assert abs(np.quantile(levels, [0.25, 0.5, 0.75]) - [64, 128, 192]).max() < 6


def test_an_int_size_keeps_the_ratio_of_floats_too():
    found = V.Resize(6)(RAMP.astype("float32"))
    np.testing.assert_allclose(found[1:-1, 1:-1], RAMP.reshape(6, 2, 8, 2, 3).mean((1, 3))[1:-1, 1:-1], 1e-5)


@pytest.mark.parametrize(
    "transform",
    [V.RandomCrop(9), V.RandomRotation(30), V.RandomAffine(9, (0, 0.2)), V.RandAugment(), V.TrivialAugmentWide()],
    ids=lambda value: type(value).__name__,
)
def test_random_ones_vary_and_follow_the_seed(transform):
    def drawn():
        np.random.seed(0)
        return [transform(X).tobytes() for _ in range(60)]

    assert len(set(first := drawn())) > 9 and drawn() == first


def test_a_mixed_batch_has_labels_to_match():
    images, labels = V.MixUpBatch()(np.float32([10, 20, 40]).reshape(3, 1, 1, 1), np.eye(3))
    np.testing.assert_allclose(images.ravel(), labels @ [10, 20, 40], 1e-6)


def test_refusals():
    with pytest.raises(ValueError, match=r"Resize: .* a file's bytes need Decode"):
        V.Resize(4)(X.ravel())
    with pytest.raises(ValueError, match="pad_if_needed"):
        V.RandomCrop(13)(X)
