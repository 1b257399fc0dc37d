"""Writes docs/operators.md from the op table in tests/op_table and the names that tvmops exports.

python tools/operator_table.py
"""

from __future__ import annotations

import inspect
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

from tests.op_table import ROWS  # noqa: E402
from tests.op_table.complex_numbers import for_complex  # noqa: E402
from tests.op_table.row import ALL, COMPLEX, FLOATS, INTEGERS, NUMBERS, SIGNED, Row  # noqa: E402
from tvmops import nn, ops  # noqa: E402
from tvmops.ops._bind import METHODS  # noqa: E402
from tvmops.ops.operations import _grad_ops, _inner_ops  # noqa: E402

PAGE = ROOT / "docs" / "operators.md"
# The prefix of a name in the op table, and its column. Primitives have none.
COLUMNS = {"": "Primitive", "ops.": "`ops`", "Tensor.": "`Tensor`", "nn.": "`nn`"}
DTYPE_GROUPS = {"all": ALL, "numbers": NUMBERS, "floats": FLOATS, "integers": INTEGERS, "signed": SIGNED}
DTYPE_GROUPS["complex"] = COMPLEX
INTRODUCTION = """\
# Operators

`python tools/operator_table.py` writes this page from the op table in `tests/op_table`. The tests compare each row
with a reference in NumPy, SciPy or torch. [Coming from MindSpore](mindspore.md) lists where results differ from
MindSpore's on purpose.

| Column | Meaning |
|---|---|
| Primitive | A class in `ops` and `ops.operations`. † marks those of `_grad_ops`, and ‡ those of `_inner_ops`. |
| `ops`, `Tensor`, `nn` | The function, the method and the layer. A name has several rows if it has several forms. |
| dtypes | The input types that are tested; others may work. For an op without inputs, the result's type. |
| Gradient | Whether it has a gradient that is checked by finite differences in float64. |

| Group | dtypes |
|---|---|
| floats | float16, bfloat16, float32, float64 |
| signed | int8, int16, int32, int64 |
| integers | signed, uint8, uint16, uint32, uint64 |
| numbers | floats, integers |
| all | numbers, bool |
| complex | complex64, complex128; see [complex numbers](complex.md) |
"""


def exported() -> set[str]:
    """Every public op, layer and computing method, spelled as in the op table."""
    names = {*ops.operations.__all__, *_grad_ops.__all__, *_inner_ops.__all__}
    names |= {f"ops.{name}" for name in ops.function.__all__}
    names |= {f"nn.{name}" for name in nn.__all__ if not inspect.ismodule(getattr(nn, name))}
    return names | {f"Tensor.{name}" for name in METHODS if not name.startswith("_")}


def names_in(rows: Iterable[Row]) -> set[str]:
    return {name for row in rows for name in row.names.split()}


def described(dtypes: Iterable[str]) -> str:
    """The dtypes in as few words as the groups allow."""
    left, words = set(dtypes), []
    for word, members in DTYPE_GROUPS.items():
        if left >= set(members):
            left -= set(members)
            words.append(word)
    return ", ".join([*words, *sorted(left)])


def _column(names: Iterable[str], prefix: str) -> str:
    bare = [name.removeprefix(prefix) for name in names if name[: name.rfind(".") + 1] == prefix]
    marks = {} if prefix else dict.fromkeys(_grad_ops.__all__, "†") | dict.fromkeys(_inner_ops.__all__, "‡")
    return " ".join(f"`{name}`{marks.get(name, '')}" for name in bare)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table() -> list[str]:
    """Rows for the same names are merged."""
    alike: dict[str, list[Row]] = {}
    for row in sorted(ROWS, key=lambda row: (row.name.rpartition(".")[2].replace("_", "").lower(), row.names)):
        alike.setdefault(row.names, []).append(row)
    lines = [_line([*COLUMNS.values(), "dtypes", "Gradient"]), "|---" * (len(COLUMNS) + 2) + "|"]
    for names, rows in alike.items():
        has_gradient = any(row.gradient and {"float64", "complex128"} & {*row.dtypes} for row in rows)
        dtypes = described(dtype for row in (*rows, *filter(None, map(for_complex, rows))) for dtype in row.dtypes)
        cells = (_column(names.split(), prefix) for prefix in COLUMNS)
        lines.append(_line([*cells, dtypes, "yes" if has_gradient else "no"]))
    return lines


def page() -> str:
    others = sorted(exported() - names_in(ROWS), key=str.lower)
    listed = textwrap.wrap(", ".join(f"`{name}`" for name in others), 120)
    closing = (
        "These do not fit a row, for instance because they hold weights or take functions. They have their own tests."
    )
    return "\n".join([INTRODUCTION, "## Ops", "", *_table(), "", "## Other names", "", closing, "", *listed, ""])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
