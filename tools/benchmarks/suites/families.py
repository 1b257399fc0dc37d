"""One or two ops of each family that has no other suite, one op at a time in PyNative mode."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..case import Case, Suite, normal
from .indexed import Draw, alike, draw_ids, op_case

_SQUARE, _IMAGES, _WEIGHTS = (1024, 1024), (16, 32, 56, 56), (1 << 20,)
_ONE, _TWO, _IMAGE = [normal(_SQUARE)], [normal(_SQUARE, _SQUARE)], [normal(_IMAGES)]


def _within(low: float, high: float, shape: Sequence[int] = _SQUARE) -> list[Draw]:
    return [lambda: [np.random.default_rng(0).uniform(low, high, shape).astype(np.float32)]]


def _complex(count: int, shape: Sequence[int] = _SQUARE) -> list[Draw]:
    return [lambda: [pairs.view(np.complex64)[..., 0] for pairs in normal(*[(*shape, 2)] * count)()]]


def _named(name: str, draws: list[Draw], function: str, reference: Any, *args: Any, **kwargs: Any) -> Case:
    """A function with one name and the same arguments in `tvmops.ops` and in torch or `torch.nn.functional`."""

    def call(package: Any, *tensors: Any) -> Any:
        functional = getattr(getattr(package, "nn", None), "functional", None)
        return (getattr(functional, function, None) or getattr(package, function))(*tensors, *args, **kwargs)

    return op_case(name, draws, call, call, reference)


def _special(name: str) -> Any:
    def reference(x: np.ndarray) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return reference


def _log_softmax(x: np.ndarray) -> np.ndarray:
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def _standardized(x: np.ndarray) -> np.ndarray:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def _windows(x: np.ndarray, size: int, stride: int) -> np.ndarray:
    return sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]


def _adaptive_mean(x: np.ndarray, count: int) -> np.ndarray:
    size = x.shape[-1]
    shares = np.zeros((count, size))
    for cell, row in enumerate(shares):
        row[cell * size // count : -(-(cell + 1) * size // count)] = 1
    shares /= shares.sum(1, keepdims=True)
    return shares @ x @ shares.T


def _bilinear(x: np.ndarray, count: int) -> np.ndarray:
    size = x.shape[-1]
    places = np.clip((np.arange(count) + 0.5) * size / count - 0.5, 0, size - 1)
    shares = np.maximum(1 - abs(places[:, None] - np.arange(size)), 0)
    return shares @ x @ shares.T


def _distances(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * x @ y.T)


def _conv3d(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    taps = sliding_window_view(x, weight.shape[2:], (2, 3, 4))
    return np.moveaxis(np.tensordot(taps, weight, ((1, 5, 6, 7), (1, 2, 3, 4))), -1, 1)


def _momentum_in_torch(_: Any, weight: Any, velocity: Any, gradient: Any) -> Any:
    return weight.sub_(velocity.mul_(0.9).add_(gradient), alpha=0.01)


def _mapped_products(package: Any, x: Any, y: Any) -> Any:
    return package.vmap(_product_of_one)(x, y)


def _product_of_one(x: Any, y: Any) -> Any:
    return (x @ y).tanh().sum()


def _drawn(name: str, ours: Any, theirs: Any, deviation: float) -> Case:
    """Random numbers are checked by their standard deviation, which both engines also take."""
    case = op_case(name, _ONE, lambda *args: ours(*args).std(), lambda *args: theirs(*args).std(), None)
    return case._replace(reference=lambda _: np.asarray(deviation), tolerance=0.01)


_POINTWISE = [
    _named("Sin 1024x1024", _ONE, "sin", np.sin),
    _named("Atan2 1024x1024", _TWO, "atan2", np.arctan2),
    _named("Asinh 1024x1024", _ONE, "asinh", np.arcsinh),
    _named("Pow 1024x1024", [*_within(0.5, 2), *_ONE], "pow", np.power),
    _named("Lgamma 1024x1024", _within(0.1, 20), "lgamma", _special("gammaln")),
    _named("Erfinv 1024x1024", _within(-0.99, 0.99), "erfinv", _special("erfinv")),
    _named("Mish 1024x1024", _ONE, "mish", lambda x: x * np.tanh(np.logaddexp(x, 0))),
    _named("Elu 1024x1024", _ONE, "elu", lambda x: np.where(x > 0, x, np.expm1(x))),
    _named("LogSoftmax 1024x1024", _ONE, "log_softmax", _log_softmax, -1),
    _named("LogicalXor 1024x1024", [lambda: [x > 0 for x in _TWO[0]()]], "logical_xor", np.logical_xor),
    _named("BitwiseAnd 1024x1024", [draw_ids(1000, *_SQUARE), draw_ids(99, *_SQUARE)], "bitwise_and", np.bitwise_and),
    _named("IsClose 1024x1024", _TWO, "isclose", lambda x, y: np.isclose(x, y, 0, 0.5), 0.0, 0.5),
]
_REDUCING = [
    _named("ReduceProd 1024x1024", _within(0.95, 1.05), "prod", lambda x: x.prod(1), 1),
    _named("logsumexp 1024x1024", _ONE, "logsumexp", lambda x: np.log(np.exp(x).sum(1)), 1),
    _named("Argmax 1024x1024", _ONE, "argmax", lambda x: x.argmax(1), 1),
    _named("ArgMinWithValue of columns 1024x1024", _ONE, "min", lambda x: (x.min(0), x.argmin(0)), 0),
    _named("std 1024x1024", _ONE, "std", lambda x: x.std(1, ddof=1), 1, True),
    _named("norm 1024x1024", _ONE, "norm", lambda x: np.linalg.norm(x, 2, 1), 2, 1),
    _named("Cdist p=2 512x512x64", [normal((512, 64), (512, 64))], "cdist", _distances),
    _named(
        "Cdist p=1 256x256x64", [normal((256, 64), (256, 64))], "cdist", lambda x, y: abs(x[:, None] - y).sum(2), 1.0
    ),
    _named("mse_loss 1024x1024", _TWO, "mse_loss", lambda x, y: ((x - y) ** 2).mean()),
    _named(
        "cross_entropy 1024x1024",
        [*_ONE, draw_ids(1024, 1024)],
        "cross_entropy",
        lambda x, labels: -_log_softmax(x)[np.arange(len(x)), labels].mean(),
    ),
    _named(
        "BCEWithLogitsLoss 1024x1024",
        [*_ONE, *_within(0, 1)],
        "binary_cross_entropy_with_logits",
        lambda x, y: (np.logaddexp(x, 0) - x * y).mean(),
    ),
    _named(
        "group_norm 16x32x56x56", _IMAGE, "group_norm", lambda x: _standardized(x.reshape(128, -1)).reshape(x.shape), 8
    ),
    op_case(
        "L2Normalize 1024x1024",
        _ONE,
        lambda ops, x: ops.L2Normalize(1)(x),
        lambda torch, x: torch.nn.functional.normalize(x),
        lambda x: x / np.linalg.norm(x, 2, 1, True),
    ),
]
_SPATIAL = [
    _named("MaxPool 3x3/2 16x32x56x56", _IMAGE, "max_pool2d", lambda x: _windows(x, 3, 2).max((4, 5)), 3, 2),
    _named("AvgPool 2x2 16x32x56x56", _IMAGE, "avg_pool2d", lambda x: _windows(x, 2, 2).mean((4, 5)), 2, 2),
    _named("AdaptiveAvgPool2D 56 to 10", _IMAGE, "adaptive_avg_pool2d", lambda x: _adaptive_mean(x, 10), (10, 10)),
    _named("AdaptiveMaxPool2D 56 to 7", _IMAGE, "adaptive_max_pool2d", lambda x: _windows(x, 8, 8).max((4, 5)), (7, 7)),
    _named("Conv3D 3x3x3 2x16x16x32x32 to 32", [normal((2, 16, 16, 32, 32), (32, 16, 3, 3, 3))], "conv3d", _conv3d),
    _named("bilinear resize 56 to 96", _IMAGE, "interpolate", lambda x: _bilinear(x, 96), (96, 96), mode="bilinear"),
    _named("nearest resize 56 to 112", _IMAGE, "interpolate", lambda x: x.repeat(2, 2).repeat(2, 3), (112, 112)),
    _named("Pad 16x32x56x56", _IMAGE, "pad", lambda x: np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)]), (2, 2, 2, 2)),
    _named(
        "reflecting pad 16x32x56x56",
        _IMAGE,
        "pad",
        lambda x: np.pad(x, [(0, 0), (0, 0), (2, 2), (2, 2)], "reflect"),
        (2, 2, 2, 2),
        "reflect",
    ),
]
_MOVING = [
    op_case("Concat of 2 1024x1024", _TWO, *[lambda package, *xs: package.cat(xs, 1)] * 2, lambda *xs: np.hstack(xs)),
    op_case("Stack of 2 1024x1024", _TWO, *[lambda package, *xs: package.stack(xs, 2)] * 2, lambda *xs: np.dstack(xs)),
    _named("Tile 256x256 by 4x4", [normal((256, 256))], "tile", lambda x: np.tile(x, (4, 4)), (4, 4)),
    _named("flip of the last axis 1024x1024", _ONE, "flip", lambda x: x[:, ::-1], (1,)),
    _named("Roll 1024x1024", _ONE, "roll", lambda x: np.roll(x, 100, 1), 100, 1),
    _named("Tril 1024x1024", _ONE, "tril", np.tril),
    _named(
        "pixel_shuffle 16x32x56x56",
        _IMAGE,
        "pixel_shuffle",
        lambda x: x.reshape(16, 8, 2, 2, 56, 56).transpose(0, 1, 4, 2, 5, 3).reshape(16, 8, 112, 112),
        2,
    ),
]
_OTHERS = [
    op_case(
        "einsum bqhd,bkhd->bhqk 8x128x8x64",
        [normal((8, 128, 8, 64), (8, 128, 8, 64))],
        *[lambda package, q, k: package.einsum("bqhd,bkhd->bhqk", q, k)] * 2,
        lambda q, k: q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1),
    ),
    op_case(
        "ApplyMomentum 1M",
        [normal(_WEIGHTS, _WEIGHTS, _WEIGHTS)],
        lambda ops, weight, velocity, gradient: ops.ApplyMomentum()(weight, velocity, 0.01, gradient, 0.9),
        _momentum_in_torch,
        lambda weight, velocity, gradient: weight - 0.01 * (velocity * 0.9 + gradient),
    ),
    _drawn("rand_like and std 1024x1024", *[lambda package, x: package.rand_like(x)] * 2, 12**-0.5),
    _drawn("randn_like and std 1024x1024", *[lambda package, x: package.randn_like(x)] * 2, 1),
    alike("complex64 Mul 1024x1024", _complex(2), lambda z, w: z * w),
    alike("complex64 Div 1024x1024", _complex(2), lambda z, w: z / w),
    _named("complex64 Exp 1024x1024", _complex(1), "exp", np.exp),
    _named("complex64 Abs 1024x1024", _complex(1), "abs", np.abs),
    alike("complex64 ReduceSum 1024x1024", _complex(1), lambda z: z.sum(1)),
    alike("complex64 MatMul 256x256x256", _complex(2, (256, 256)), lambda z, w: z @ w),
    op_case(
        "vmap of tanh(x @ y).sum() 64x64x64x64",
        [*_within(0, 0.2, (64, 64, 64)), *_within(0, 0.1, (64, 64, 64))],
        _mapped_products,
        _mapped_products,
        lambda x, y: np.tanh(x @ y).sum((1, 2)),
    ),
]

SUITE = Suite(
    "The other families of ops in PyNative mode",
    [*_POINTWISE, *_REDUCING, *_SPATIAL, *_MOVING, *_OTHERS],
    peers=["torch"],
    row_target=0.5,
    order=61,
)
