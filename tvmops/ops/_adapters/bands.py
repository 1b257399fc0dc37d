"""The diagonals `k[0]` to `k[1]` of matrices as the rows of a table, the highest first.

`align` says at which end of its row a short diagonal lies: first for those above the main one, then for those below.
"""

from __future__ import annotations

from ... import prims
from ...ir.graph import Node, Shape
from ...library.checks import Ints, Value, as_tuple, require_choice, require_least_rank, require_shape
from ...library.combining import clamp
from ...library.creation import single
from ...library.operands import converted


class _Band:
    def __init__(self, k: Ints, align: str, rows: int, columns: int) -> None:
        require_choice("align", align, ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"))
        self.low, self.high = as_tuple(k)[0], as_tuple(k)[-1]
        if not -rows < self.low <= self.high < columns:
            raise ValueError(f"`k` is {k}. Pass one diagonal of a {rows} by {columns} matrix, or a low and a high one.")
        self.rows, self.columns, self._ends = rows, columns, align.split("_")
        self.longest, self.count = min(rows + min(self.high, 0), columns - max(self.low, 0)), self.high - self.low + 1
        self.shape: Shape = (self.count, self.longest) if self.count > 1 else (self.longest,)

    def start(self, diagonal: Node) -> Node:
        """Where in its row a diagonal starts."""
        length = prims.minimum(self.rows + prims.minimum(diagonal, 0), self.columns - prims.maximum(diagonal, 0))
        above, below = ((self.longest - length) * (end == "RIGHT") for end in self._ends)
        return prims.select(diagonal >= 0, above, below)

    def over(self, table: Node, background: Node) -> Node:
        row, column = (prims.iota((self.rows, self.columns), axis) for axis in range(2))
        diagonal, lead = clamp(column - row, self.low, self.high), table.shape[: -len(self.shape)]
        place = clamp(prims.minimum(row, column) + self.start(diagonal), 0, self.longest - 1)
        coordinates = [*range(len(lead)), *[self.high - diagonal] * (self.count > 1), place]
        values = prims.gather(table, coordinates, (*lead, self.rows, self.columns))
        return prims.select(prims.equal(diagonal, column - row), values, background)


def matrix_diag(
    x: Node, k: Ints = 0, num_rows: int = -1, num_cols: int = -1, padding_value: Value = 0, align: str = "RIGHT_LEFT"
) -> Node:
    """Matrices with `x` on the diagonals `k`, and `padding_value` elsewhere. A size of -1 is the least that fits."""
    require_least_rank("x", x, len(set(as_tuple(k))))
    rows, columns = x.shape[-1] - min(as_tuple(k)[-1], 0), x.shape[-1] + max(as_tuple(k)[0], 0)
    if num_rows < 0 and num_cols < 0:
        rows = columns = max(rows, columns)
    band = _Band(k, align, rows if num_rows < 0 else num_rows, columns if num_cols < 0 else num_cols)
    require_shape("x", x, (*x.shape[: -len(band.shape)], *band.shape))
    return band.over(x, converted(single("padding_value", padding_value), x.dtype))


def matrix_set_diag(x: Node, diagonal: Node, k: Ints = 0, align: str = "RIGHT_LEFT") -> Node:
    """`x` with its diagonals `k` replaced."""
    require_least_rank("x", x, 2)
    band = _Band(k, align, *x.shape[-2:])
    require_shape("diagonal", diagonal, (*x.shape[:-2], *band.shape))
    return band.over(diagonal, x)


def matrix_diag_part(x: Node, k: Ints = 0, padding_value: Value = 0, align: str = "RIGHT_LEFT") -> Node:
    """The diagonals `k` of the matrices, the short ones filled up with `padding_value`."""
    require_least_rank("x", x, 2)
    band = _Band(k, align, *x.shape[-2:])
    diagonal, place = (prims.iota((band.count, band.longest), axis) for axis in range(2))
    diagonal = band.high - diagonal
    row = place - band.start(diagonal) - prims.minimum(diagonal, 0)
    inside = clamp(row, 0, band.rows - 1), clamp(row + diagonal, 0, band.columns - 1)
    values = prims.gather(x, [*range(x.ndim - 2), *inside], (*x.shape[:-2], *row.shape))
    is_inside = prims.equal(inside[0], row) & prims.equal(inside[1], row + diagonal)
    filled = prims.select(is_inside, values, converted(single("padding_value", padding_value), x.dtype))
    return prims.reshape(filled, (*x.shape[:-2], *band.shape))
