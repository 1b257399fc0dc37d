"""Says which ops run in torch."""

from __future__ import annotations

import warnings

import torch
from torch import fx

from .._errors import SourceLine
from .nodes import CONTROL_FLOW, is_view, line_of, name_of

# They read a value into Python or check one, which is no work for a kernel. Control flow has its bodies compiled.
_PYTHONS_WORK = {"aten._local_scalar_dense", "aten._assert_async", "aten._linalg_check_errors", *CONTROL_FLOW}
_PYTHONS_WORK |= {"aten.sym_stride", "aten.sym_storage_offset", "aten.sym_constrain_range"}
_reported: set[tuple[str, SourceLine]] = set()
forget = _reported.clear


class Warner:
    """Names an op once for a graph and its backward graph, and not again when torch recompiles the same line."""

    def __init__(self) -> None:
        self._named: set[str] = set()

    def __call__(self, node: fx.Node, reason: str) -> None:
        name, line = name_of(node), line_of(node)
        if name in _PYTHONS_WORK or is_view(node) or not isinstance(node.target, torch._ops.OperatorBase):
            return
        is_new = name not in self._named and (name, line) not in _reported
        self._named.add(name)
        _reported.add((name, line))
        if is_new:
            message = f"tvmops has no kernel for {name}{reason}, so it runs in torch. The rest stays compiled."
            warnings.warn_explicit(message, RuntimeWarning, *line)
