"""Inputs declared ahead of a call, perhaps with sizes or a rank left open."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any

from ..._errors import explained
from ...ir.dtypes import DType
from . import tree
from .spec import Spec, spec_of

_UNKNOWN_SIZE, _UNKNOWN_RANK = -1, -2  # as MindSpore shows them in a shape


class Declaration:
    """A size of None is dynamic, and a shape of None has any rank. It is also a declared Tensor's storage."""

    __slots__ = ("shape", "dtype")
    trace = None

    def __init__(self, shape: Any, dtype: DType) -> None:
        if shape is not None and not isinstance(shape, tuple | list):
            raise TypeError(f"`shape` is {shape!r}. Pass a tuple or list of sizes, with None for a dynamic axis.")
        if any(size is not None and (type(size) is not int or size < _UNKNOWN_RANK) for size in shape or ()):
            raise ValueError(f"`shape` is {shape!r}. Each size must be an int from 0, or None for a dynamic axis.")
        any_rank = shape is None or _UNKNOWN_RANK in shape
        self.shape: Any = None if any_rank else tuple(None if size == _UNKNOWN_SIZE else size for size in shape or ())
        self.dtype = dtype

    @property
    def spec(self) -> Spec:
        sizes = [_UNKNOWN_RANK] if self.shape is None else [_UNKNOWN_SIZE if n is None else n for n in self.shape]
        return spec_of(tuple(sizes), self.dtype, None)

    def admits(self, shape: Sequence[int]) -> bool:
        if self.shape is None:
            return True
        return len(shape) == len(self.shape) and all(want in (None, size) for want, size in zip(self.shape, shape))

    def absence(self) -> str:
        """Why a tensor with this storage has no value."""
        return f"this tensor only declares {self!r}, and has no values. Pass it to set_inputs or export."

    def __repr__(self) -> str:
        return f"a {self.dtype} tensor of {'any shape' if self.shape is None else f'shape {self.shape}'}"


def declaration_of(leaf: Any) -> Any:
    """A Tensor's declaration; anything else stays as it is."""
    if not hasattr(leaf, "_spec"):
        return leaf
    return leaf._storage if isinstance(leaf._storage, Declaration) else Declaration(tuple(leaf.shape), leaf.dtype)


def check_inputs(name: str, declared: Sequence[Any], args: Sequence[Any], same_constants: bool = True) -> None:
    """`declared` has a Declaration for each tensor. With `same_constants`, other leaves must equal those declared."""
    if len(args) != len(declared):
        raise explained(TypeError(f"got {len(args)} inputs. Pass the {len(declared)} that were declared."), name)
    for position, (wanted, given) in enumerate(zip(declared, args)):
        wanted_leaves, leaves = tree.leaves(wanted), tree.leaves(given)
        kind: type[Exception] | None = (
            TypeError if len(leaves) != len(wanted_leaves) or _keys(wanted) != _keys(given) else None
        )
        for want, leaf in zip(wanted_leaves, leaves):
            if not isinstance(want, Declaration):
                kind = kind or (ValueError if same_constants and (hasattr(leaf, "_spec") or leaf != want) else None)
            elif not hasattr(leaf, "_spec") or leaf.dtype is not want.dtype:
                kind = TypeError
            elif not want.admits(leaf.shape):
                kind = kind or ValueError
        if kind is not None:
            shown = tree.mapped(declaration_of, given)
            got = repr(shown) if any(hasattr(leaf, "_spec") for leaf in leaves) else reprlib.repr(shown)
            raise explained(kind(f"input {position} is {got}. Pass {wanted!r}, as declared."), name)


def _keys(value: Any) -> list[Any]:
    """The keys of every dict in a tree, in order."""
    if isinstance(value, dict):
        return [*value, *map(_keys, value.values())]
    return [keys for item in value if (keys := _keys(item))] if isinstance(value, tuple | list) else []
