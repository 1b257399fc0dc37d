"""Collects a scan's results, each step's in one row."""

from __future__ import annotations

from typing import Any

from ... import prims
from ..._errors import explained
from ..calls.eager import op
from ..control.special_calls import as_tensor
from ..tensors import tree
from ..tensors.foreign import Foreign, unwrapped
from ..tensors.tensor import Tensor

_zero_rows = op(lambda x, count: prims.constant(0, x.dtype, (count, *x.shape)), "Scan", is_storable=False)


def _tensor(leaf: Any) -> Any:
    return leaf if leaf is None or isinstance(leaf, Tensor | Foreign) else as_tensor(leaf)


def blank_rows(result: Any, count: int) -> Any:
    return tree.mapped(lambda leaf: None if leaf is None else _zero_rows(_tensor(leaf), count), result)


def _types(value: Any, skipped_axes: int) -> Any:
    return tree.mapped(lambda x: None if x is None else f"{x.dtype}{list(x.shape[skipped_axes:])}", unwrapped(value))


def put_row(stacks: Any, number: Any, result: Any) -> None:
    result = tree.mapped(_tensor, result)
    if (given := _types(result, 0)) != (first := _types(stacks, 1)):
        raise explained(TypeError(f"a step gives {given}, and the first gave {first}. Give all one type."), "Scan")
    for rows, row in zip(tree.leaves(stacks, (Tensor, Foreign)), tree.leaves(result, (Tensor, Foreign))):
        rows[number] = row
