"""The Transformer and its layers. Tensors are (length, batch, features), unless `batch_first` is set."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from ... import ops
from ..._errors import explaining
from ...common.initializer import initializer
from ...frontend.cells.cell import Cell
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from ...library.checks import require_choice
from ._settings import require_counts
from .attention import MultiheadAttention
from .container import CellList
from .dropout import Dropout
from .linear import Dense
from .normalization import LayerNorm

__all__ = [
    "Transformer",
    "TransformerDecoder",
    "TransformerDecoderLayer",
    "TransformerEncoder",
    "TransformerEncoderLayer",
]

Mask = Tensor | None
Block = Callable[[Tensor], Tensor]


class _Layer(Cell):
    _attentions: tuple[str, ...]
    self_attn: MultiheadAttention
    multihead_attn: MultiheadAttention

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Block = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: Any = float32,
    ) -> None:
        super().__init__()
        if not callable(activation):
            with explaining(self.cls_name):
                require_choice("activation", activation, ("relu", "gelu"))
        for name in self._attentions:
            setattr(self, name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, dtype=dtype))
        self.dense1, self.dropout = Dense(d_model, dim_feedforward, dtype=dtype), Dropout(p=dropout)
        self.dense2 = Dense(dim_feedforward, d_model, dtype=dtype)
        for number in range(1, len(self._attentions) + 2):
            setattr(self, f"norm{number}", LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype))
            setattr(self, f"dropout{number}", Dropout(p=dropout))
        self.norm_first, self.activation = norm_first, activation if callable(activation) else getattr(ops, activation)

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self.dense2(self.dropout(self.activation(self.dense1(x))))

    def _attending(self, attention: Cell, memory: Tensor | None, mask: Mask, padding: Mask) -> Block:
        def block(x: Tensor) -> Tensor:
            source = x if memory is None else memory
            return attention(x, source, source, padding, False, mask)[0]

        return block

    def _through(self, x: Tensor, *blocks: Block) -> Tensor:
        for number, block in enumerate((*blocks, self._feed_forward), 1):
            norm, dropout = getattr(self, f"norm{number}"), getattr(self, f"dropout{number}")
            x = x + dropout(block(norm(x))) if self.norm_first else norm(x + dropout(block(x)))
        return x


class TransformerEncoderLayer(_Layer):
    """Self-attention and then two dense layers, each added to its input. With `norm_first` the norms precede them."""

    _attentions = ("self_attn",)

    def construct(self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None) -> Tensor:
        return self._through(src, self._attending(self.self_attn, None, src_mask, src_key_padding_mask))


class TransformerDecoderLayer(_Layer):
    """As the encoder's layer, with attention to the encoder's `memory` in between."""

    _attentions = "self_attn", "multihead_attn"

    def construct(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Tensor:
        to_itself = self._attending(self.self_attn, None, tgt_mask, tgt_key_padding_mask)
        to_memory = self._attending(self.multihead_attn, memory, memory_mask, memory_key_padding_mask)
        return self._through(tgt, to_itself, to_memory)


class _Stack(Cell):
    def __init__(self, layer: Cell, num_layers: int, norm: Cell | None) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_counts(num_layers=num_layers)
        self.layers = CellList([copy.deepcopy(layer) for _ in range(num_layers)])
        self.num_layers, self.norm = num_layers, norm

    def _through(self, x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        for layer in self.layers:
            x = layer(x, *args, **kwargs)
        return x if self.norm is None else self.norm(x)


class TransformerEncoder(_Stack):
    """`num_layers` copies of `encoder_layer`, and then `norm`."""

    def __init__(self, encoder_layer: Cell, num_layers: int, norm: Cell | None = None) -> None:
        super().__init__(encoder_layer, num_layers, norm)

    def construct(self, src: Tensor, src_mask: Mask = None, src_key_padding_mask: Mask = None) -> Tensor:
        return self._through(src, src_mask, src_key_padding_mask)


class TransformerDecoder(_Stack):
    """`num_layers` copies of `decoder_layer`, and then `norm`. It is called as they are."""

    def __init__(self, decoder_layer: Cell, num_layers: int, norm: Cell | None = None) -> None:
        super().__init__(decoder_layer, num_layers, norm)

    def construct(self, tgt: Tensor, memory: Tensor, *masks: Mask, **named_masks: Mask) -> Tensor:
        return self._through(tgt, memory, *masks, **named_masks)


class Transformer(Cell):
    """An encoder and a decoder, each ending in a norm. All matrices start from Xavier's uniform distribution."""

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Block = "relu",
        custom_encoder: Cell | None = None,
        custom_decoder: Cell | None = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        dtype: Any = float32,
    ) -> None:
        super().__init__()

        def stack(kind: type[_Stack], layer: type[_Layer], count: int) -> Cell:
            made = layer(
                d_model, nhead, dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, dtype
            )
            return kind(made, count, LayerNorm((d_model,), epsilon=layer_norm_eps, dtype=dtype))

        self.encoder = custom_encoder or stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        self.decoder = custom_decoder or stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first
        for weight in self.get_parameters():
            if weight.ndim > 1:
                weight.set_data(initializer("xavier_uniform", weight.shape, weight.dtype))

    def construct(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Mask = None,
        tgt_mask: Mask = None,
        memory_mask: Mask = None,
        src_key_padding_mask: Mask = None,
        tgt_key_padding_mask: Mask = None,
        memory_key_padding_mask: Mask = None,
    ) -> Tensor:
        memory = self.encoder(src, src_mask, src_key_padding_mask)
        return self.decoder(tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask)
