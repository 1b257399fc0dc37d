"""The metrics against scikit-learn's and SciPy's, or MindSpore 2.10's values where those have none."""

import numpy as np
import pytest
from scipy import special
from scipy.spatial import distance

from tvmops import Tensor, nn, train

known = pytest.importorskip("sklearn.metrics")
random = np.random.default_rng(0)
SCORES, LABELS = special.softmax(random.standard_normal((60, 6), "float32"), 1), random.integers(0, 6, 60)
BEST, ONE_HOT = SCORES.argmax(1), np.eye(6, dtype="float32")[LABELS]


def measured(metric, *inputs):
    """In two batches."""
    for part in slice(25), slice(25, None):
        metric.update(*(Tensor(each[part]) for each in inputs))
    return metric.eval()


@pytest.mark.parametrize(
    ("metric", "wanted"),
    [
        (nn.Accuracy(), known.accuracy_score(LABELS, BEST)),
        (nn.Top1CategoricalAccuracy(), known.accuracy_score(LABELS, BEST)),
        (nn.TopKCategoricalAccuracy(2), known.top_k_accuracy_score(LABELS, SCORES)),
        (nn.Top5CategoricalAccuracy(), known.top_k_accuracy_score(LABELS, SCORES, k=5)),
        (nn.Precision(), known.precision_score(LABELS, BEST, average=None)),
        (nn.Recall(), known.recall_score(LABELS, BEST, average=None)),
        (nn.F1(), known.f1_score(LABELS, BEST, average=None)),
        (nn.Fbeta(2), known.fbeta_score(LABELS, BEST, beta=2, average=None)),
        (nn.ConfusionMatrix(6, "target"), known.confusion_matrix(LABELS, BEST, normalize="true")),
        (nn.Perplexity(), np.exp(known.log_loss(LABELS, SCORES))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_of_classes(metric, wanted):
    np.testing.assert_allclose(measured(metric, SCORES, LABELS), wanted, 1e-6)


def test_of_values():
    assert measured(nn.MAE(), SCORES, ONE_HOT) == pytest.approx(known.mean_absolute_error(ONE_HOT, SCORES) * 6)
    assert measured(nn.MSE(), SCORES, ONE_HOT) == pytest.approx(known.mean_squared_error(ONE_HOT, SCORES) * 6)
    assert measured(nn.Loss(), LABELS) == pytest.approx((LABELS[:25].mean() + LABELS[25:].mean()) / 2)
    rates = measured(nn.ROC(), SCORES[:, 1], LABELS)
    assert nn.auc(*rates[:2]) == pytest.approx(known.roc_auc_score(LABELS == 1, SCORES[:, 1]))
    found = nn.CosineSimilarity(zero_diagonal=False)(SCORES)
    np.testing.assert_allclose(found, known.pairwise.cosine_similarity(SCORES), 1e-5)


def test_of_masks():
    first, second = np.zeros((2, 9, 9), int)
    first[2, 1:5], second[5, 3:8] = 1, 1
    apart = distance.cdist(np.argwhere(first), np.argwhere(second))
    assert nn.HausdorffDistance()(first, second, 1) == pytest.approx(max(apart.min(0).max(), apart.min(1).max()))
    assert nn.MeanSurfaceDistance()(first, second, 1) == pytest.approx(apart.min(1).mean())
    assert nn.RootMeanSquareDistance()(first, second, 1) == pytest.approx((apart.min(1) ** 2).mean() ** 0.5)
    predicted, real = BEST < 3, LABELS < 3
    assert nn.Dice()(predicted[None], real[None]) == pytest.approx(known.f1_score(real, predicted))
    found = nn.ConfusionMatrixMetric(metric_name="mcc")(predicted[None, None], real[None, None])
    assert found == pytest.approx([known.matthews_corrcoef(real, predicted)])


def test_bleu_and_occlusion():
    assert nn.BleuScore(2)(["abcx"], [["abcde"]]) == pytest.approx(np.exp(1 - 5 / 4) * (3 / 4 * 2 / 3) ** 0.5)
    found = nn.OcclusionSensitivity(margin=1)(lambda x: x.sum(1, keepdims=True), np.float32([[1, 2, 4]]), 0)
    assert found.tolist() == [1, 3, 6]


def test_a_metric_of_ones_own_and_names():
    class Last(nn.Metric):
        def clear(self):
            self.value = None

        @nn.rearrange_inputs
        def update(self, value):
            self.value = value

        def eval(self):
            return self.value

    assert Last().set_indexes([2])(7, 8, 9) == 9
    assert (
        "acc" in nn.names() and type(nn.get_metric_fn("acc")) is type(nn.get_metrics({"acc"})["acc"]) is train.Accuracy
    )
    with pytest.raises(RuntimeError, match="Call `update` first"):
        nn.Accuracy().eval()
