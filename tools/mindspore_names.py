"""Writes docs/coverage.md: which of MindSpore's public names tvmops has, and which it lacks.

python tools/mindspore_names.py
PYTHON_WITH_MINDSPORE tools/mindspore_names.py --ask     # first renews mindspore_names.txt
"""

from __future__ import annotations

import argparse
import doctest
import importlib
import inspect
import multiprocessing
import os
import re
import tempfile
import textwrap
from pathlib import Path
from typing import Any

LIST = Path(__file__).resolve().with_suffix(".txt")
PAGE = LIST.parent.parent / "docs" / "coverage.md"
PARTS = ["nn", "ops", "Tensor", "train", "amp", "numpy", "mint", "mint.nn", "mint.nn.functional"]
# Examples that would fetch files, start other processes or wait for them.
_REACHES_OUT = re.compile(
    r"\binit\(|init_process_group|download|https?://|TCPStore|Custom|msrun|mpirun|os\.system|socket"
)
INTRODUCTION = """\
# What tvmops has of MindSpore

`python tools/mindspore_names.py` writes this page. It counts the public names of MindSpore 2.10 that its CPU build can
run: those whose documentation lists the CPU, or whose documented example ran on one, and the methods of such
functions. Each function and layer that tvmops has is tested for its values.
[Coming from MindSpore](mindspore.md) lists the differences and the hints.

These modules exist too, in part: `boost`, `common`, `communication`, `context` and `dataset` with `vision` and
`transforms`. The others do not, among them `mindrecord`, `dataset.audio`, `dataset.text`, `experimental`, `hal`,
`nn.probability`, `parallel`, `rewrite`, `runtime` and `scipy`.
"""


def part_of(package: str, part: str) -> Any:
    if part == "Tensor":
        return importlib.import_module(package).Tensor
    return importlib.import_module(f"{package}.{part}")


def _run_example(source: str) -> None:
    import mindspore
    import numpy

    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    mindspore.set_context(pynative_synchronize=True)
    known = {"np": numpy, "ms": mindspore, "mindspore": mindspore, **vars(mindspore)}
    exec(re.sub(r"""(['"])(Ascend|GPU)\1""", "'CPU'", source), known)


def _runs_on_a_cpu(doc: str) -> bool:
    if "CPU" in doc.partition("Supported Platforms:")[2].strip().partition("\n")[0]:
        return True
    try:
        source = "".join(each.source for each in doctest.DocTestParser().get_examples(doc))
    except ValueError:
        return False
    if not source or _REACHES_OUT.search(source):
        return False
    (process := multiprocessing.get_context("fork").Process(target=_run_example, args=(source,))).start()
    process.join(20)
    process.kill()
    return process.exitcode == 0


def asked_of_mindspore() -> str:
    counted: dict[str, list[str]] = {}
    for part in PARTS:
        owner, functions = part_of("mindspore", part), counted["ops"] if part == "Tensor" else ()
        public = sorted({name for name in getattr(owner, "__all__", dir(owner)) if name[0] != "_"})
        docs = {name: inspect.getdoc(x) or "" for name in public if not inspect.ismodule(x := getattr(owner, name, os))}
        counted[part] = [name for name, doc in docs.items() if name in functions or _runs_on_a_cpu(doc)]
    return "\n\n".join(textwrap.fill(" ".join([part, *names]), 120) for part, names in counted.items()) + "\n"


def lacking() -> dict[str, tuple[int, list[str]]]:
    """For each part, how many names count, and those of them that tvmops lacks."""
    listed = (paragraph.split() for paragraph in LIST.read_text(encoding="utf-8").split("\n\n"))
    return {
        part: (len(names), [x for x in names if not hasattr(part_of("tvmops", part), x)]) for part, *names in listed
    }


def page() -> str:
    found = lacking()
    rows = (f"| `{part}` | {n - len(x)} | {n} | {1 - len(x) / n:.0%} |" for part, (n, x) in found.items())
    table = "\n".join(["| Part | tvmops has | Of | Share |", "|---|--:|--:|--:|", *rows])
    lists = [f"## Lacking in `{part}`\n\n{textwrap.fill(', '.join(x), 120)}" for part, (_, x) in found.items() if x]
    return "\n\n".join([INTRODUCTION.rstrip(), table, *lists]) + "\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ask", action="store_true", help="run MindSpore's examples, which takes minutes")
    if parser.parse_args().ask:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            LIST.write_text(asked_of_mindspore(), encoding="utf-8")
    else:
        PAGE.write_text(page(), encoding="utf-8")
        print(PAGE.read_text(encoding="utf-8"))
