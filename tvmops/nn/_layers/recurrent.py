"""Recurrent layers and their cells. Their weights are uniform within `1 / sqrt(hidden_size)`."""

from __future__ import annotations

import operator
from typing import Any

from ... import ops
from ..._errors import explaining
from ...common.initializer import Uniform, initializer
from ...frontend.calls.eager import op
from ...frontend.cells.cell import Cell
from ...frontend.tensors.parameter import Parameter, ParameterTuple
from ...frontend.tensors.tensor import Tensor
from ...ir.dtypes import float32
from ...library.checks import require_choice, require_probability, require_rank
from ...ops._adapters import recurrent as adapters
from ._settings import require_counts, require_type

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNCell"]

_KINDS = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
_ONE_STEP = {mode: op(adapters.one_step, f"{mode[:4].strip('_')}Cell") for mode in adapters.KINDS}
_ALL_STEPS = {mode: op(adapters.all_steps, mode[:4].strip("_")) for mode in adapters.KINDS}


def _mode_of(layer: Cell, nonlinearity: str) -> str:
    with explaining(layer.cls_name):
        require_choice("nonlinearity", nonlinearity, ("tanh", "relu"))
    return f"RNN_{nonlinearity.upper()}"


class _Recurrent(Cell):
    def __init__(self, mode: str, input_size: int, hidden_size: int, has_bias: bool, dtype: Any) -> None:
        super().__init__()
        with explaining(self.cls_name):
            require_counts(input_size=input_size, hidden_size=hidden_size)
            require_type("bool", has_bias=has_bias)
        self.mode, self.input_size, self.hidden_size = mode, input_size, hidden_size
        self.has_bias, self.dtype = has_bias, dtype

    def _weight(self, name: str, *columns: int) -> Parameter:
        shape = adapters.KINDS[self.mode].gates * self.hidden_size, *columns
        return Parameter(initializer(Uniform(self.hidden_size**-0.5), shape, self.dtype), name)

    def _parts(self, hx: Any) -> tuple[Tensor, ...]:
        parts = tuple(hx) if isinstance(hx, tuple | list) else (hx,)
        if len(parts) != 1 + (self.mode == "LSTM") or not all(isinstance(part, Tensor) for part in parts):
            raise TypeError(f"`hx` is not a state. Pass {'a pair (h, c)' if self.mode == 'LSTM' else 'one Tensor'}.")
        return parts

    def extend_repr(self) -> str:
        return f"input_size={self.input_size}, hidden_size={self.hidden_size}"


class _Cell(_Recurrent):
    def __init__(self, mode: str, input_size: int, hidden_size: int, has_bias: bool, dtype: Any) -> None:
        super().__init__(mode, input_size, hidden_size, has_bias, dtype)
        self.weight_ih, self.weight_hh = self._weight("weight_ih", input_size), self._weight("weight_hh", hidden_size)
        self.bias_ih, self.bias_hh = (self._weight(name) if has_bias else None for name in ("bias_ih", "bias_hh"))

    def construct(self, x: Tensor, hx: Any) -> Any:
        with explaining(self.cls_name):
            parts = self._parts(hx)
        state = _ONE_STEP[self.mode](self.mode, x, self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh, *parts)
        return state if self.mode == "LSTM" else state[0]


class RNNCell(_Cell):
    """One step: from `x` (batch, input_size) and `hx` (batch, hidden_size), the next `hx`."""

    def __init__(
        self, input_size: int, hidden_size: int, has_bias: bool = True, nonlinearity: str = "tanh", dtype: Any = float32
    ) -> None:
        super().__init__(_mode_of(self, nonlinearity), input_size, hidden_size, has_bias, dtype)


class GRUCell(_Cell):
    """One step of a GRU. The rows of its weights are for the reset gate, the update gate and the candidate."""

    def __init__(self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: Any = float32) -> None:
        super().__init__("GRU", input_size, hidden_size, has_bias, dtype)


class LSTMCell(_Cell):
    """One step of an LSTM, on `hx = (h, c)`. Its weights' rows are for input, forgetting, candidate and output."""

    def __init__(self, input_size: int, hidden_size: int, has_bias: bool = True, dtype: Any = float32) -> None:
        super().__init__("LSTM", input_size, hidden_size, has_bias, dtype)


class _Layers(_Recurrent):
    _mode: str

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        has_bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        dtype: Any = float32,
    ) -> None:
        super().__init__(self._mode, input_size, hidden_size, has_bias, dtype)
        with explaining(self.cls_name):
            require_counts(num_layers=num_layers)
            require_type("bool", batch_first=batch_first, bidirectional=bidirectional)
            require_probability("dropout", dropout)
        self.num_layers, self.batch_first = num_layers, batch_first
        self.dropout, self.bidirectional = dropout, bidirectional
        directions = ["", "_reverse"][: 1 + bidirectional]
        widths = {
            f"l{layer}{direction}": hidden_size * len(directions) if layer else input_size
            for layer in range(num_layers)
            for direction in directions
        }
        self._suffixes = tuple(widths)
        for kind in _KINDS[: 4 if has_bias else 2]:
            for suffix, width in widths.items():
                columns = {"weight_ih": [width], "weight_hh": [hidden_size]}.get(kind, [])
                setattr(self, f"{kind}_{suffix}", self._weight(f"{kind}_{suffix}", *columns))

    def _all(self, kind: str) -> ParameterTuple:
        return ParameterTuple(
            x for suffix in self._suffixes if (x := getattr(self, f"{kind}_{suffix}", None)) is not None
        )

    w_ih_list, w_hh_list, b_ih_list, b_hh_list = (property(operator.methodcaller("_all", kind)) for kind in _KINDS)

    def construct(self, x: Tensor, hx: Any = None, seq_length: Tensor | None = None) -> tuple[Tensor, Any]:
        """The last layer's output at each step, and the last state as (layers * directions, batch, hidden_size).

        `x` is (time, batch, features), or with `batch_first` (batch, time, features). `hx` is zeros by default.
        """
        directions = 1 + self.bidirectional
        with explaining(self.cls_name):
            require_rank("x", x, 3)  # type: ignore[arg-type]
            x = x.swapaxes(0, 1) if self.batch_first else x
            shape = len(self._suffixes), x.shape[1], self.hidden_size
            starts = [ops.zeros(shape, x.dtype)] * (1 + (self.mode == "LSTM")) if hx is None else self._parts(hx)
            if any(start.shape != shape for start in starts):
                raise ValueError(f"`hx` has shape {starts[0].shape}. Pass one of shape {shape}.")
        ends = []
        for layer in range(self.num_layers):
            x = ops.dropout(x, self.dropout) if layer and self.dropout and self.training else x
            outputs = []
            for at in range(layer * directions, (layer + 1) * directions):
                weights = [getattr(self, f"{kind}_{self._suffixes[at]}", None) for kind in _KINDS]
                operands = x, *weights, *[start[at] for start in starts]
                output, *end = _ALL_STEPS[self.mode](self.mode, at % directions == 1, seq_length, *operands)
                outputs.append(output)
                ends.append(end)
            x = ops.concat(outputs, 2) if self.bidirectional else outputs[0]
        state = tuple([ops.stack(parts) for parts in zip(*ends)])
        return x.swapaxes(0, 1) if self.batch_first else x, state if self.mode == "LSTM" else state[0]


class RNN(_Layers):
    """Stacked layers of RNNCells. It takes LSTM's arguments, and the keyword `nonlinearity`: "tanh" or "relu"."""

    def __init__(self, *args: Any, nonlinearity: str = "tanh", **kwargs: Any) -> None:
        self._mode = _mode_of(self, nonlinearity)
        super().__init__(*args, **kwargs)


class GRU(_Layers):
    """Stacked layers of GRUCells, with `dropout` between them."""

    _mode = "GRU"


class LSTM(_Layers):
    """Stacked layers of LSTMCells, with `dropout` between them. Its state is a pair (h, c)."""

    _mode = "LSTM"
