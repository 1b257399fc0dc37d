"""docs/operators.md, the op table and the exported names agree."""

import re
from pathlib import Path

import pytest

from tests.library.test_sparse import ON_VALUES
from tests.op_table import ROWS
from tests.op_table.elsewhere import TESTED_ELSEWHERE
from tests.op_table.row import ALL, FLOATS, SIGNED

TESTS = Path(__file__).parents[1]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(TESTS.parent / "tools")
    import operator_table

IN_ROWS = operator_table.names_in(ROWS)
ELSEWHERE = {name for names in TESTED_ELSEWHERE.values() for name in names.split()}
ELSEWHERE |= {f"ops.{kind}_{name}" for kind in ("coo", "csr") for name in ON_VALUES}
WRITTEN = operator_table.PAGE.read_text(encoding="utf-8")


def test_the_page_is_up_to_date():
    is_current = operator_table.page() == WRITTEN  # a diff of the whole page would be slow and long
    assert is_current, "Run `python tools/operator_table.py`."


def test_every_name_in_the_page_has_a_row():
    lines = [line for line in WRITTEN.partition("## Ops")[2].splitlines() if line.startswith("|")][2:]
    listed = {
        prefix + name
        for line in lines
        for prefix, cell in zip(operator_table.COLUMNS, line.split("|")[1:])
        for name in re.findall(r"`(\w+)`", cell)
    }
    assert listed ^ IN_ROWS == set()


def test_every_exported_name_has_a_row_or_is_tested_elsewhere():
    untested = operator_table.exported() - IN_ROWS - ELSEWHERE
    assert not untested, "Give each a row in tests/op_table, or list its test in tests/op_table/elsewhere.py."


def test_the_names_tested_elsewhere_are_exported_and_have_no_row():
    assert not ELSEWHERE - (operator_table.exported() - IN_ROWS)


@pytest.mark.parametrize("file", TESTED_ELSEWHERE)
def test_a_name_tested_elsewhere_appears_in_its_file(file):
    words = set(re.findall(r"\w+", (TESTS / file).read_text(encoding="utf-8")))
    assert not {name.rpartition(".")[2] for name in TESTED_ELSEWHERE[file].split()} - words


def test_dtypes_are_described_by_whole_groups_only():
    assert operator_table.described(ALL) == "all"
    assert operator_table.described([*FLOATS, *SIGNED, "uint8"]) == "floats, signed, uint8"
    assert operator_table.described(["int32", "float32"]) == "float32, int32"
