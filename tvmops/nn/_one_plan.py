"""The base of Cells that are worth one plan in every mode."""

from __future__ import annotations

from typing import Any

from ..frontend.calls.one_graph import OneGraph
from ..frontend.cells.cell import Cell
from ..frontend.effects.trust import Role, with_role
from ..frontend.tensors.active import this_thread


class OnePlanCell(Cell):
    """In PyNative mode it behaves as if it ran op by op."""

    __slots__ = ("_one_graph",)
    _one_graph: OneGraph

    @with_role(Role.FORWARDS)
    def _run(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.trace is not None:
            return super()._run(*args, **kwargs)
        if not hasattr(self, "_one_graph"):
            self._one_graph = OneGraph(super()._run, self.cls_name)
        return self._one_graph(*args, **kwargs)
