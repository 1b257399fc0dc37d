"""Keeps docs/architecture.md true to the compiler."""

import re

from tests.test_docs import PAGES, ROOT
from tvmops.compiler.passes import PASSES

PAGE = (ROOT / "docs" / "architecture.md").read_text()


def test_the_excerpts_are_from_the_programs_dumps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = tmp_path / "example.py"
    program.write_text("\n".join(PAGES["architecture.md"]))
    exec(compile(program.read_text(), str(program), "exec"), {})
    excerpts = re.findall(r"^```text (\S+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    assert len(excerpts) >= 6
    for name, excerpt in excerpts:
        lines = (
            r"(.*\n)*?" if x == "..." else ".*".join(map(re.escape, x.split("..."))) + "\n"
            for x in excerpt.splitlines()
        )
        dump = (tmp_path / "graphs" / "0000_classify" / name).read_text()
        assert re.search("^" + "".join(lines), dump, re.MULTILINE), f"{name} is now:\n{dump[:3000]}"


def test_the_table_has_every_pass_in_order():
    table = PAGE.partition("| Pass | Does |")[2].partition("\n\n")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE)))
    assert listed == list(dict.fromkeys(each.__name__ for each in PASSES))
