"""The Cell."""

from ..frontend.cell import Cell

__all__ = ["Cell"]
