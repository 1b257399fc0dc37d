"""Layers that turn integer ids into vectors."""

from __future__ import annotations

from typing import Any

from ... import ops
from ..._errors import explained
from ...common.initializer import initializer
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter
from ...frontend.tensors.tensor import Tensor
from ...ir import dtypes

__all__ = ["Embedding", "EmbeddingLookup", "OneHot"]


class Embedding(Cell):
    """A table of `vocab_size` rows, looked up by id. The row `padding_idx` starts as zeros, and is trained too."""

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        use_one_hot: bool = False,
        embedding_table: Any = "normal",
        dtype: Any = dtypes.float32,
        padding_idx: int | None = None,
    ) -> None:
        super().__init__()
        try:
            self.dtype = dtypes.as_dtype(dtype)
            if not all(type(size) is int for size in (vocab_size, embedding_size, padding_idx or 0)):
                given = f"{vocab_size!r}, {embedding_size!r} and {padding_idx!r}"
                raise TypeError(f"`vocab_size`, `embedding_size` and `padding_idx` are {given}. Pass ints.")
            if padding_idx is not None and not 0 <= padding_idx < vocab_size:
                raise ValueError(f"`padding_idx` is {padding_idx}. Pass one from 0 to {vocab_size - 1}.")
        except (TypeError, ValueError) as error:
            raise explained(error, "Embedding") from None
        self.vocab_size, self.embedding_size = vocab_size, embedding_size
        self.use_one_hot, self.padding_idx = use_one_hot, padding_idx
        table = initializer(embedding_table, (vocab_size, embedding_size), self.dtype)
        if padding_idx is not None:
            values = table.asnumpy().copy()
            values[padding_idx] = 0
            table = Tensor(values)
        self.embedding_table = Parameter(table, name="embedding_table")

    def construct(self, ids: Tensor) -> Tensor:
        if self.use_one_hot:  # the same as a product with one-hot rows, which are zero for an id out of range
            return ops.EmbeddingLookup()(self.embedding_table, ids, 0)
        return ops.Gather()(self.embedding_table, ids, 0)


class EmbeddingLookup(Embedding):
    """An Embedding whose rows are scaled down to a norm of `max_norm` as they are read. Its gradient is dense."""

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        param_init: Any = "normal",
        target: str = "CPU",
        slice_mode: str = "batch_slice",
        manual_shapes: Any = None,
        max_norm: float | None = None,
        sparse: bool = True,
        dtype: Any = dtypes.float32,
    ) -> None:
        super().__init__(vocab_size, embedding_size, target == "CPU", param_init, dtype)
        self.max_norm = max_norm

    def construct(self, indices: Tensor) -> Tensor:
        rows = super().construct(indices)
        if self.max_norm is None:
            return rows
        return rows * (self.max_norm / ops.maximum(ops.norm(rows, 2, -1, True), self.max_norm))


class OneHot(Cell):
    """Adds an axis of size `depth`, with `on_value` at each index and `off_value` elsewhere."""

    def __init__(
        self, axis: int = -1, depth: int = 1, on_value: float = 1.0, off_value: float = 0.0, dtype: Any = dtypes.float32
    ) -> None:
        super().__init__()
        self.onehot, self.depth, self.dtype = ops.OneHot(axis), depth, dtype
        self.on_value, self.off_value = Tensor(on_value, dtype), Tensor(off_value, dtype)

    def construct(self, indices: Tensor) -> Tensor:
        return self.onehot(indices, self.depth, self.on_value, self.off_value)
