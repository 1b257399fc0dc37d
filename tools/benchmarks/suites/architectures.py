"""Squeeze-and-excitation, grouped and large depthwise kernels, concatenations and a long sequence, at odd sizes."""

from ..networks import catalogue, engines
from . import networks

SUITE = networks.SUITE._replace(
    title="Other architectures",
    cases=list(map(engines.case, catalogue.OTHERS)),
    mean_target=1.15,
    row_target=0.9,
    order=2,
)
