"""Losses for embeddings, likelihoods, sequences and segmentation."""

import itertools

import numpy as np
from scipy import special

from tests.op_table.row import WIDE, Error, Row, Sample, T, in_torch

X, SHARES = T(6, 7), T(6, 7, low=0, high=1)
SIGNS = np.array([1, -1, -1, 1, -1, 1], "int32")
SCORES, TARGETS = T(9, 3, 5, low=-3, high=0), np.array([[1, 1, 3], [4, 2, 0], [0, 0, 0]])
LENGTHS = np.array([9, 6, 4]), np.array([3, 2, 0])


def like_torch(name, names, *args, **kwargs):
    reference = in_torch(lambda F, *args, **kwargs: getattr(F, name)(*args, **kwargs))
    return Row(names, reference, [Sample(*args, **kwargs), Sample(*args, reduction="none")], WIDE, tolerance=3)


def ctc(F, scores, targets, input_lengths, target_lengths, reduction="mean"):
    return F.ctc_loss(scores, targets, input_lengths, target_lengths, reduction=reduction)


def only_losses(target, *args, **kwargs):
    return (target(**kwargs)(*args) if isinstance(target, type) else target(*args, **kwargs))[0]


@in_torch
def ctc_and_gradient(F, x, indices, values, lengths):
    counts = indices[:, 0].bincount()
    losses = F.ctc_loss(x.requires_grad_().log_softmax(2), values, lengths, counts, x.shape[2] - 1, "none")
    losses.sum().backward()
    return losses.detach(), x.grad


def greedily_decoded(x, lengths):
    best = [x[:length, row].argmax(1) for row, length in enumerate(lengths)]
    labels = [[label for label, _ in itertools.groupby(each) if label < x.shape[2] - 1] for each in best]
    indices = [(row, at) for row, each in enumerate(labels) for at in range(len(each))]
    scores = [[-x[:length, row].max(1).sum()] for row, length in enumerate(lengths)]
    return np.array(indices), np.concatenate(labels), np.array([len(labels), max(map(len, labels))]), np.array(scores)


def dice(x, y):
    return 1 - 2 * (x * y).sum() / ((x * x).sum() + (y * y).sum() + 1e-5)


def focal(x, labels, reduction):
    chance = np.take_along_axis(special.softmax(x, 1), labels, 1)[:, 0]
    return -((1 - chance) ** 2) * np.log(chance)


ROWS = [
    like_torch("margin_ranking_loss", "ops.margin_ranking_loss nn.MarginRankingLoss", T(6), T(6), SIGNS, margin=0.3),
    like_torch("hinge_embedding_loss", "ops.hinge_embedding_loss nn.HingeEmbeddingLoss", T(6), SIGNS, margin=2.0),
    like_torch("cosine_embedding_loss", "ops.cosine_embedding_loss nn.CosineEmbeddingLoss", X, X, SIGNS, margin=-0.2),
    like_torch("multilabel_soft_margin_loss", "ops.multilabel_soft_margin_loss nn.MultiLabelSoftMarginLoss", X, SHARES),
    like_torch("gaussian_nll_loss", "ops.gaussian_nll_loss nn.GaussianNLLLoss", X, X, T(6, 7, low=0.2), full=True),
    like_torch("poisson_nll_loss", "nn.PoissonNLLLoss", X, T(6, 7, low=0, high=5), full=True),
    Row(
        "nn.TripletMarginWithDistanceLoss",
        lambda x, near, far: np.maximum(
            np.linalg.norm(x - near, axis=1) - np.linalg.norm(x - far, axis=1) + 1, 0
        ).mean(),
        [Sample(X, X, X)],
        WIDE,
        tolerance=3,
    ),
    Row("ops.cosine_similarity", in_torch(lambda F, *args: F.cosine_similarity(*args)), [Sample(X, T(1, 7))]),
    Row("nn.CTCLoss", in_torch(ctc), [Sample(SCORES, TARGETS, *LENGTHS)], WIDE, tolerance=3),
    Row(
        "CTCLossV2 ops.ctc_loss",
        in_torch(ctc),
        [Sample(SCORES, TARGETS, *LENGTHS, reduction="none")],
        WIDE,
        errors=[Error(ValueError, "blank", Sample(SCORES, TARGETS, *LENGTHS, blank=7))],
        tolerance=3,
        call=only_losses,
    ),
    Row(
        "CTCLoss",
        ctc_and_gradient,
        [Sample(T(6, 2, 4), np.array([[0, 0], [0, 1], [1, 0]]), np.array([1, 1, 2]), np.array([6, 4]))],
        WIDE,
        gradient=False,
        tolerance=30,
    ),
    Row(
        "CTCGreedyDecoder ops.ctc_greedy_decoder",
        greedily_decoded,
        [Sample(T(9, 3, 4), LENGTHS[0])],
        WIDE,
        ("int64", "int64", "int64", None),
        gradient=False,
    ),
    Row("nn.DiceLoss", dice, [Sample(SHARES, SHARES)], WIDE, tolerance=3),
    Row(
        "nn.MultiClassDiceLoss",
        lambda x, y: np.mean([*map(dice, special.softmax(x, 1).T, y.T)]),
        [Sample(T(6, 3), T(6, 3, low=0, high=1))],
        WIDE,
    ),
    Row("nn.FocalLoss", focal, [Sample(X, T(6, 1, low=0, high=7, dtype="int32"), reduction="none")], WIDE, tolerance=5),
]
