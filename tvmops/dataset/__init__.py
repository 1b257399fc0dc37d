"""Pipelines of rows for training. See docs/datasets.md."""

from collections.abc import Sequence as _Sequence

from .._exports import also_under as _also_under
from .._exports import export as _export
from . import config, samplers, transforms, vision
from ._dataset import Dataset
from ._files import Cifar10Dataset, Cifar100Dataset, FashionMnistDataset, ImageFolderDataset, MnistDataset
from ._sources import GeneratorDataset, NumpySlicesDataset

__all__ = [
    "Cifar10Dataset",
    "Cifar100Dataset",
    "Dataset",
    "FashionMnistDataset",
    "GeneratorDataset",
    "ImageFolderDataset",
    "MnistDataset",
    "NumpySlicesDataset",
    "config",
    "samplers",
    "transforms",
    "vision",
    "zip",
]


def zip(datasets: _Sequence[Dataset]) -> Dataset:
    """The columns of these data sets side by side."""
    return datasets[0].zip(datasets[1:])


__getattr__ = _export(globals(), {name: getattr(samplers, name) for name in samplers.__all__})
_also_under(globals(), "engine")
