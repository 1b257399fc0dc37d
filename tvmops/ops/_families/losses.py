"""Losses."""

from ...library import class_losses as class_library
from ...library import losses as library
from .._adapters import class_losses, ctc, losses
from .._bind import both_forms, function, grad_primitive, primitive
from .._promotion import in_float

_MEAN = {"reduction": "mean"}
_MARGIN = {"p": 1, "margin": 1.0, **_MEAN}
_SMOOTH = {"beta": 1.0, "reduction": "none"}

SoftmaxCrossEntropyWithLogits = primitive("SoftmaxCrossEntropyWithLogits", class_losses.softmax_cross_entropy)
SparseSoftmaxCrossEntropyWithLogits = primitive(
    "SparseSoftmaxCrossEntropyWithLogits", class_losses.sparse_softmax_cross_entropy, is_grad=False
)
SparseSoftmaxCrossEntropyWithLogitsV2 = primitive(
    "SparseSoftmaxCrossEntropyWithLogitsV2", class_losses.sparse_softmax_cross_entropy_rows
)
NLLLoss = primitive("NLLLoss", class_losses.nll_loss_with_total, **_MEAN, ignore_index=-100)
MultiMarginLoss = primitive("MultiMarginLoss", class_losses.multi_margin, **_MARGIN)
SigmoidCrossEntropyWithLogits = primitive("SigmoidCrossEntropyWithLogits", losses.sigmoid_cross_entropy)
BCEWithLogitsLoss = primitive("BCEWithLogitsLoss", losses.binary_cross_entropy_with_logits, **_MEAN)
BinaryCrossEntropy = primitive("BinaryCrossEntropy", losses.binary_cross_entropy, **_MEAN)
KLDivLoss = primitive("KLDivLoss", losses.kl_div, **_MEAN)
SoftMarginLoss = primitive("SoftMarginLoss", losses.soft_margin_loss, **_MEAN)
TripletMarginLoss = primitive(
    "TripletMarginLoss", in_float(library.triplet_margin_loss), p=2, swap=False, eps=1e-6, **_MEAN
)
SmoothL1Loss = primitive("SmoothL1Loss", losses.smooth_l1_loss, **_SMOOTH)
L2Loss = primitive("L2Loss", losses.l2_loss)

NLLLossGrad = grad_primitive("NLLLossGrad", class_losses.nll_loss_grad, **_MEAN, ignore_index=-100)
MultiMarginLossGrad = grad_primitive("MultiMarginLossGrad", class_losses.multi_margin_grad, **_MARGIN)
SigmoidCrossEntropyWithLogitsGrad = grad_primitive(
    "SigmoidCrossEntropyWithLogitsGrad", losses.sigmoid_cross_entropy_grad
)
BinaryCrossEntropyGrad = grad_primitive("BinaryCrossEntropyGrad", losses.binary_cross_entropy_grad, **_MEAN)
KLDivLossGrad = grad_primitive("KLDivLossGrad", losses.kl_div_grad, **_MEAN)
SoftMarginLossGrad = grad_primitive("SoftMarginLossGrad", losses.soft_margin_loss_grad, **_MEAN)
SmoothL1LossGrad = grad_primitive("SmoothL1LossGrad", losses.smooth_l1_loss_grad, **_SMOOTH)

cross_entropy = function(class_losses.cross_entropy)
nll_loss = function(class_losses.nll_loss)
multi_margin_loss = function(class_library.multi_margin_loss)
binary_cross_entropy = function(losses.binary_cross_entropy)
binary_cross_entropy_with_logits = function(losses.binary_cross_entropy_with_logits)
kl_div = function(losses.kl_div)
mse_loss = function(in_float(library.mse_loss))
l1_loss = function(in_float(library.l1_loss))
smooth_l1_loss = function(losses.smooth_l1_loss)
huber_loss = function(in_float(library.huber_loss))
soft_margin_loss = function(losses.soft_margin_loss)
triplet_margin_loss = function(in_float(library.triplet_margin_loss))
margin_ranking_loss = function(in_float(library.margin_ranking_loss))
hinge_embedding_loss = function(in_float(library.hinge_embedding_loss))
cosine_similarity = function(in_float(library.cosine_similarity))
cosine_embedding_loss = function(in_float(library.cosine_embedding_loss))
multilabel_soft_margin_loss = function(in_float(library.multilabel_soft_margin_loss))
gaussian_nll_loss = function(in_float(library.gaussian_nll_loss))

CTCLoss = primitive(
    "CTCLoss",
    ctc.ctc_loss_and_gradient,
    preprocess_collapse_repeated=False,
    ctc_merge_repeated=True,
    ignore_longer_outputs_than_inputs=False,
)
CTCLossV2, ctc_loss = both_forms("CTCLossV2", ctc.ctc_loss, blank=0, reduction="none", zero_infinity=False)
CTCGreedyDecoder, ctc_greedy_decoder = both_forms("CTCGreedyDecoder", ctc.ctc_greedy_decoder, merge_repeated=True)
