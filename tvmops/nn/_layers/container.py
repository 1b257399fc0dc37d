"""Cells that hold other Cells."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ..._errors import explained
from ...frontend.cells.cell import Cell

__all__ = ["CellDict", "CellList", "Identity", "SequentialCell"]

S = TypeVar("S", bound="_Sequence")
Item = tuple[str | None, Cell]  # without a name, a Cell is named after its position


def _prefix_of(container: Cell) -> str:
    """What the Cells around it have put before the names of its Parameters."""
    for path, parameter in container.parameters_and_names():
        return parameter.name.removesuffix(path) if parameter.name.endswith(path) else ""
    return ""


class _Sequence(Cell):
    """The Cells are attributes, like any Cell's children. `_names` keeps their order, and that one may come twice."""

    _names: tuple[str, ...] = ()

    def _items(self) -> list[Item]:
        return [(None if name.isdecimal() else name, vars(self)[name]) for name in self._names]

    def _set_items(self, items: list[Item]) -> None:
        for _, cell in items:
            if not isinstance(cell, Cell):
                raise explained(TypeError(f"got a {type(cell).__name__}. Pass Cells only."), self.cls_name)
        prefix = _prefix_of(self)
        before = {name: vars(self).pop(name) for name in self._names}
        self._names = tuple(str(position) if name is None else name for position, (name, _) in enumerate(items))
        for name, (_, cell) in zip(self._names, items):
            vars(self)[name] = cell
            if self._auto_prefix and before.get(name) is not cell:
                cell.update_parameters_name(f"{prefix}{name}.")

    def _position(self, index: Any, spare: int = 0) -> int:
        if not hasattr(index, "__index__"):
            raise explained(TypeError(f"the index is {index!r}. Pass an int."), self.cls_name)
        if not -len(self) <= index < len(self) + spare:
            raise explained(IndexError(f"index {index} is out of range for {len(self)} Cells."), self.cls_name)
        return int(index)

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[Cell]:
        return iter([vars(self)[name] for name in self._names])

    def __getitem__(self, index: int | slice) -> Any:
        """A slice shares the Cells, and leaves the names of their Parameters as they are."""
        if not isinstance(index, slice):
            return vars(self)[self._names[self._position(index)]]
        part = SequentialCell() if isinstance(self, SequentialCell) else CellList()
        part.add_flags(training=self.training, _auto_prefix=False)._set_items(self._items()[index])
        return part

    def __setitem__(self, index: int, cell: Cell) -> None:
        items, position = self._items(), self._position(index)
        items[position] = items[position][0], cell
        self._set_items(items)

    def __delitem__(self, index: int | slice) -> None:
        items = self._items()
        del items[index if isinstance(index, slice) else self._position(index)]
        self._set_items(items)

    def append(self, cell: Cell) -> None:
        self.extend([cell])

    def insert(self, index: int, cell: Cell) -> None:
        items = self._items()
        items.insert(self._position(index, spare=1), (None, cell))
        self._set_items(items)

    def extend(self: S, cells: Iterable[Cell]) -> S:
        if not isinstance(cells, Iterable):
            raise explained(TypeError(f"got a {type(cells).__name__}. Pass a list of Cells."), self.cls_name)
        self._set_items([*self._items(), *((None, cell) for cell in cells)])
        return self

    __iadd__ = extend

    def insert_child_to_cell(self, child_name: str, child_cell: Cell) -> None:
        if child_name in self._names:
            self[self._names.index(child_name)] = child_cell
        else:
            self._set_items([*self._items(), (child_name, child_cell)])


class SequentialCell(_Sequence):
    """Passes its input through Cells in turn. Give them one by one, as a list, or as a dict by name."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        cells = args[0] if len(args) == 1 and not isinstance(args[0], Cell) else args
        if isinstance(cells, Mapping):
            self._set_items([(str(name), cell) for name, cell in cells.items()])
        else:
            self.extend(cells)

    @property
    def cell_list(self) -> list[Cell]:
        return list(self)

    @cell_list.setter
    def cell_list(self, cells: Iterable[Cell]) -> None:
        if (new := list(cells)) != self.cells():
            self._set_items([(None, cell) for cell in new])

    def construct(self, input_data: Any) -> Any:
        for cell in self:
            input_data = cell(input_data)
        return input_data


class CellList(_Sequence):
    """A list of Cells whose Parameters belong to the Cell that holds the list."""

    def __init__(self, cells: Iterable[Cell] = (), auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self.extend(cells)


class CellDict(Cell):
    """A dict of Cells by name, whose Parameters belong to the Cell that holds it."""

    def __init__(self, cells: Any = (), auto_prefix: bool = True) -> None:
        super().__init__(auto_prefix)
        self._held: dict[str, Cell] = {}  # not as attributes, since a key may be any method's name
        self.update(cells)

    def name_cells(self) -> OrderedDict[str, Cell]:
        return OrderedDict(self._held)

    def __setitem__(self, key: str, cell: Cell) -> None:
        if not isinstance(key, str) or not isinstance(cell, Cell):
            raise explained(TypeError(f"got {key!r} and a {type(cell).__name__}. Pass a name and a Cell."), "CellDict")
        if not key or "." in key:
            raise explained(KeyError(f"{key!r} is empty or dotted. Pass another name."), "CellDict")
        if self._auto_prefix:
            cell.update_parameters_name(f"{_prefix_of(self)}{key}.")
        self._held[key] = cell

    insert_child_to_cell = __setitem__  # type: ignore[assignment]

    def __getitem__(self, key: str) -> Cell:
        return self._held[key]

    def __getattr__(self, name: str) -> Cell:
        if name not in vars(self).get("_held", ()):
            raise AttributeError(f"CellDict has no {name!r}")
        return self._held[name]

    def __delitem__(self, key: str) -> None:
        del self._held[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)

    def keys(self) -> Iterable[str]:
        return self._held.keys()

    def values(self) -> Iterable[Cell]:
        return self._held.values()

    def items(self) -> Iterable[tuple[str, Cell]]:
        return self._held.items()

    def pop(self, key: str) -> Cell:
        return self._held.pop(key)

    def clear(self) -> None:
        self._held.clear()

    def update(self, cells: Any) -> None:
        """From a dict, a CellDict, or pairs of a name and a Cell."""
        for key, cell in dict(cells).items():
            self[key] = cell


class Identity(Cell):
    """Returns its input. It ignores its constructor's arguments, so it can stand in for any layer."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def construct(self, input: Any) -> Any:
        return input
