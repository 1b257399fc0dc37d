"""The Cell."""

from ..frontend.cells.cell import Cell

__all__ = ["Cell"]
