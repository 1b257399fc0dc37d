"""Exports a model to one file, and loads it where there is neither its source nor a kernel cache."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..inspection.programs import Net

__all__ = ["export", "load"]

# The modules behind these are imported on use, to keep `import tvmops` quick.


def export(net: Net, *inputs: Any, file_name: str | os.PathLike[str], **named_inputs: Any) -> None:
    """Write a model's graph, weights and kernels to one file, which `load` opens.

    Args:
        net: A Cell, a function or an ONNX session. Its graph must not depend on the values of its tensors.
        *inputs: Arguments to trace it with. `Tensor(shape=[None, 3], dtype=float32)` declares a dynamic axis, and so
            does `Cell.set_inputs`. With ndarrays and no Tensors, it is traced as NumPy code.
        file_name: Where to write. A file that is there is replaced.
        **named_inputs: A session's inputs, which may also be one feed. Without any, it has those that it declares.

    Returns:
        None.

    Example:
        >>> import tvmops
        >>> rows = tvmops.Tensor(shape=[None, 2], dtype=tvmops.float32)
        >>> tvmops.export(lambda x: x * 2, rows, file_name="double.tvmops")
        >>> tvmops.load("double.tvmops")(tvmops.Tensor([[1.0, 2.0]] * 3)).shape
        (3, 2)
    """
    from .writing import write_model

    write_model(net, inputs, named_inputs, file_name)


def load(file_name: str | os.PathLike[str]) -> Callable[..., Any]:
    """Open a model that `export` wrote. The file holds machine code, so it must come from someone you trust.

    Args:
        file_name: The file. Neither the model's source nor a kernel cache is needed.

    Returns:
        A callable that takes the arguments that `export` got, as Tensors or arrays, and returns what the model did.

    Example:
        >>> import tvmops
        >>> tvmops.export(tvmops.nn.ReLU(), tvmops.Tensor([0.0, 0.0]), file_name="relu.tvmops")
        >>> model = tvmops.load("relu.tvmops")
        >>> model(tvmops.Tensor([-1.0, 5.0])).tolist()
        [0.0, 5.0]
    """
    from .model import read_model

    return read_model(file_name)
