import numpy as np
from scipy import special

from tests.op_table.basic import statistics_dtype
from tests.op_table.normalization import slope
from tests.op_table.row import Error, Row, Sample, T
from tvmops import ops

X, SHARES, EACH = T(5, 19), T(5, 19, low=0.05, high=0.95), T(19, low=0.5, high=2)
LABELS = T(5, low=0, high=19, dtype="int32")
SOME_IGNORED = np.array([3, -100, 0, 18, 3])
REDUCTIONS = ("none", "mean", "sum")
BAD_REDUCTION = Error(ValueError, "`reduction` is 'all'", Sample(X, SHARES, reduction="all"))
BAD_SHAPE = Error(ValueError, r"has shape \(19,\). Pass one of shape \(5, 19\)", Sample(X, EACH))
BAD_LABELS = [
    Error(IndexError, "index 19 is out of range", Sample(X, np.array([0, 1, 19, 2, 3]))),
    Error(IndexError, "index -1 is out of range.* from 0 to 18", Sample(X, np.array([0, 1, -1, 2, 3]))),
    Error(ValueError, r"`labels` has shape \(2,\)", Sample(X, np.array([0, 1]))),
]


def reduced(losses, reduction):
    return {"none": losses, "mean": losses.mean(), "sum": losses.sum(), "batchmean": losses.sum() / len(losses)}[
        reduction
    ]


def reducing(function, default="mean"):
    return lambda *args, reduction=default, **kwargs: reduced(function(*args, **kwargs), reduction)


def each_reduction(*args, **kwargs):
    return [Sample(*args, reduction=reduction, **kwargs) for reduction in REDUCTIONS]


def with_cotangent(make, shape, **kwargs):
    """Samples of a gradient primitive: `make` puts the cotangent among the arguments."""
    return [Sample(*make(T(*shape) if each == "none" else T()), reduction=each, **kwargs) for each in REDUCTIONS]


def gradient_of(loss, dy, x, *rest, **kwargs):
    return slope(lambda x: (loss(x, *rest, **kwargs) * dy).sum(), [x], 0)


def magnitude(x):
    return np.where(x.real < 0, -x, x)


def smooth_l1(x, y, beta=1.0):
    return np.where(abs((x - y).real) < beta, (x - y) ** 2 / (2 * beta), magnitude(x - y) - beta / 2)


def bce(x, y, weight=1):
    return -weight * (y * np.log(x + 1e-12) + (1 - y) * np.log(1 - x + 1e-12))


def logistic(x, y, weight=1, pos_weight=1):
    return -weight * (pos_weight * y * special.log_expit(x) + (1 - y) * special.log_expit(-x))


def nll(x, labels, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0.0):
    x = np.moveaxis(x, min(1, x.ndim - 1), -1)
    weight = np.ones(x.shape[-1]) if weight is None else weight
    hot = labels[..., None] == np.arange(x.shape[-1])
    kept = labels != ignore_index
    losses = -(x * weight * (hot * (1 - label_smoothing) + label_smoothing / x.shape[-1])).sum(-1) * kept
    return (
        losses.sum() / ((hot * weight).sum(-1) * kept).sum()
        if reduction == "mean"
        else reduced(np.atleast_1d(losses), reduction)
    )


def cross_entropy(x, labels, weight=None, reduction="mean", label_smoothing=0.0, **kwargs):
    logs = special.log_softmax(x, min(1, x.ndim - 1))
    if labels.dtype.kind != "f":
        return nll(logs, labels, weight, reduction=reduction, label_smoothing=label_smoothing, **kwargs)
    shares = labels * (1 - label_smoothing) + label_smoothing / x.shape[1]
    return reduced(-(logs * shares * (1 if weight is None else weight)).sum(1), reduction)


def softmax_pair(x, labels):
    labels = labels if labels.ndim == 2 else np.eye(x.shape[1])[labels]
    return -(special.log_softmax(x, 1) * labels).sum(1), special.softmax(x, 1) - labels


def multi_margin(x, labels, weight=None, p=1, margin=1.0):
    hot = np.eye(x.shape[1])[labels]
    excess = margin + x - (x * hot).sum(1, keepdims=True)
    return (np.where(excess.real > 0, excess, 0) ** p * (1 - hot)).mean(1) * (1 if weight is None else weight[labels])


def triplet(anchor, positive, negative, margin=1.0, p=2, eps=1e-6, swap=False):
    near, far, across = (
        np.linalg.norm(a - b + eps, p, 1) for a, b in [(anchor, positive), (anchor, negative), (positive, negative)]
    )
    return np.maximum(near - (np.minimum(far, across) if swap else far) + margin, 0)


SMOOTH_L1, BCE, MULTI_MARGIN = reducing(smooth_l1, "none"), reducing(bce), reducing(multi_margin)
SOFT_MARGIN = reducing(lambda x, y: np.log(1 + np.exp(-x * y)))
KL = reducing(lambda x, y: special.xlogy(y, y) - y * x)
ONE_HOT = np.eye(19, dtype=np.int8)[[3, 1, 0, 18, 3]]

ROWS = [
    Row(
        "ops.mse_loss nn.MSELoss", reducing(lambda x, y: (x - y) ** 2), each_reduction(X, EACH), errors=[BAD_REDUCTION]
    ),
    Row("nn.RMSELoss", lambda x, y: np.sqrt(((x - y) ** 2).mean()), [Sample(X, X)]),
    Row("ops.l1_loss nn.L1Loss nn.MAELoss", reducing(lambda x, y: abs(x - y)), [Sample(X, X)]),
    Row("L2Loss", lambda x: (x * x).sum() / 2, [Sample(X)], errors=[Error(TypeError, "Int32", Sample(X), "int32")]),
    Row("nn.L1Regularizer", lambda x, scale: abs(x).sum() * scale, [Sample(X, scale=0.5)], out=statistics_dtype),
    Row(
        "nn.LossBase",
        reducing(np.multiply),
        [Sample(X, EACH, reduction="sum")],
        call=lambda kind, x, weights, reduction: kind(reduction).get_loss(x, weights),
        tolerance=4,
    ),
    Row("SmoothL1Loss ops.smooth_l1_loss nn.SmoothL1Loss", SMOOTH_L1, [Sample(X, X, beta=2.0)], errors=[BAD_SHAPE]),
    Row(
        "SmoothL1LossGrad",
        lambda x, y, dy, **kwargs: gradient_of(SMOOTH_L1, dy, x, y, **kwargs),
        with_cotangent(lambda dy: (X, X, dy), X.shape, beta=2.0),
    ),
    Row(
        "ops.huber_loss nn.HuberLoss",
        reducing(lambda x, y, delta: special.huber(delta, x - y)),
        [Sample(X, X, delta=2.0)],
    ),
    Row("SoftMarginLoss ops.soft_margin_loss nn.SoftMarginLoss", SOFT_MARGIN, [Sample(X, X)], errors=[BAD_SHAPE]),
    Row(
        "SoftMarginLossGrad",
        lambda x, y, dy, **kwargs: gradient_of(SOFT_MARGIN, dy, x, y, **kwargs),
        with_cotangent(lambda dy: (X, X, dy), X.shape)[:2],
    ),
    Row(
        "BinaryCrossEntropy ops.binary_cross_entropy nn.BCELoss",
        BCE,
        [Sample(SHARES, SHARES), Sample(SHARES, SHARES, reduction="none")],
    ),
    Row(
        "BinaryCrossEntropyGrad",
        lambda x, y, dy, weight: (x - y) / (x * (1 - x)) * weight * dy / x.size,
        [Sample(SHARES, SHARES, T(), SHARES)],
    ),
    Row(
        "BCEWithLogitsLoss ops.binary_cross_entropy_with_logits nn.BCEWithLogitsLoss",
        reducing(logistic),
        [Sample(X, SHARES), Sample(T(5, 19, low=-99, high=99), SHARES, SHARES, EACH, reduction="none")],
        errors=[Error(ValueError, "`weight` has shape", Sample(EACH, EACH, SHARES))],
    ),
    Row("SigmoidCrossEntropyWithLogits", logistic, [Sample(X, SHARES)], errors=[BAD_SHAPE]),
    Row("SigmoidCrossEntropyWithLogitsGrad", lambda x, y, dy: (special.expit(x) - y) * dy, [Sample(X, SHARES, X)]),
    Row(
        "KLDivLoss ops.kl_div nn.KLDivLoss",
        KL,
        [Sample(X, SHARES, reduction="batchmean"), Sample(X, ONE_HOT, reduction="none")],
        errors=[BAD_REDUCTION],
        tolerance=4,
    ),
    Row(
        "KLDivLossGrad",
        lambda dy, x, y, **kwargs: gradient_of(KL, dy, x, y, **kwargs),
        [Sample(T(1), X, SHARES, reduction="batchmean"), Sample(X, X, SHARES, reduction="none")],
    ),
    Row(
        "SoftmaxCrossEntropyWithLogits",
        softmax_pair,
        [Sample(X, ONE_HOT), Sample(T(5, 19, low=495, high=500), ONE_HOT)],
        errors=[BAD_SHAPE],
    ),
    Row(
        "SparseSoftmaxCrossEntropyWithLogits",
        lambda x, labels, is_grad=False: softmax_pair(x, labels)[1] / len(x) if is_grad else cross_entropy(x, labels),
        [Sample(X, LABELS), Sample(X, LABELS, is_grad=True)],
        errors=[*BAD_LABELS, Error(TypeError, "the labels are Float32", Sample(X, T(5)))],
    ),
    Row("SparseSoftmaxCrossEntropyWithLogitsV2", softmax_pair, [Sample(X, LABELS)]),
    Row(
        "nn.SoftmaxCrossEntropyWithLogits",
        lambda x, labels, sparse=False, reduction="none": cross_entropy(
            x, labels if sparse else labels * 1.0, reduction=reduction
        ),
        [Sample(X, LABELS, sparse=True, reduction="mean"), Sample(X, SOME_IGNORED, sparse=True), Sample(X, ONE_HOT)],
    ),
    Row(
        "ops.cross_entropy nn.CrossEntropyLoss",
        cross_entropy,
        [
            Sample(X, SOME_IGNORED, weight=EACH, label_smoothing=0.2),
            Sample(X, LABELS),
            Sample(T(2, 5, 7), T(2, 7, low=0, high=5, dtype="int64"), ignore_index=1, reduction="none"),
            Sample(X, SHARES, weight=EACH, label_smoothing=0.2),
            Sample(EACH, np.array(3)),
        ],
        errors=BAD_LABELS,
    ),
    Row("ops.nll_loss nn.NLLLoss", nll, [Sample(X, SOME_IGNORED, weight=EACH)], errors=BAD_LABELS[:1], tolerance=4),
    Row(
        "NLLLoss",
        lambda x, labels, weight, **kwargs: (nll(x, labels, weight, **kwargs), weight[labels[labels >= 0]].sum()),
        each_reduction(X, SOME_IGNORED, EACH)[:2],
        tolerance=4,
    ),
    Row(
        "NLLLossGrad",
        lambda x, dy, labels, weight, **kwargs: gradient_of(nll, dy, x, labels, weight, **kwargs),
        with_cotangent(lambda dy: (X, dy, SOME_IGNORED, EACH), (5,))[:2],
        call=lambda kind, x, dy, *rest, **kwargs: kind(**kwargs)(x, dy, *rest, ops.NLLLoss()(x, *rest)[1]),
    ),
    Row(
        "MultiMarginLoss ops.multi_margin_loss nn.MultiMarginLoss",
        MULTI_MARGIN,
        [Sample(X, LABELS), Sample(X, LABELS, EACH, p=2, margin=0.5, reduction="none")],
        errors=[Error(ValueError, "`p` is 3", Sample(X, LABELS, p=3))],
    ),
    Row(
        "MultiMarginLossGrad",
        lambda dy, *args, **kwargs: gradient_of(MULTI_MARGIN, dy, *args, **kwargs),
        [Sample(T(5), X, LABELS, EACH, p=2, reduction="none"), Sample(T(), X, LABELS)],
    ),
    Row(
        "TripletMarginLoss ops.triplet_margin_loss nn.TripletMarginLoss",
        reducing(triplet),
        [
            Sample(X, X, X, T(low=2, high=3)),
            Sample(X, X, X, T(low=2, high=3), p=3, swap=True, eps=0.1, reduction="none"),
        ],
        tolerance=10,
    ),
]
