"""`tvmops explain`."""

from __future__ import annotations

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from .._text import counted
from ..context import set_context
from ..inspection import explain
from ..inspection.kernels import CODE_FORMS
from ..inspection.report import SUFFIXES
from ..tuning.command import UsageError, add_model_arguments, load_model


def _output(text: str) -> Path:
    if Path(text).suffix.lower() not in SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text!r} does not end with one of {', '.join(SUFFIXES)}")
    return Path(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("--no-fusion", action="store_true", help="as with enable_graph_kernel=False")
    parser.add_argument("--show", action="append", choices=CODE_FORMS, default=[], help="print this form of the code")
    parser.add_argument("--kernel", type=int, metavar="NUMBER", help="print only this kernel")
    parser.add_argument("--save", type=_output, metavar="FILE", help=f"write the report as {', '.join(SUFFIXES)}")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(options: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # what the model prints must not spoil the JSON
        net, inputs = load_model(options)
        if options.no_fusion:
            set_context(enable_graph_kernel=False)
        report = explain(net, *inputs)
    chosen = [kernel for kernel in report.kernels if options.kernel in (None, kernel.number)]
    if options.kernel is not None and not chosen:
        raise UsageError(
            f"there is no kernel {options.kernel}: the model has {counted(len(report.kernels), 'kernel')}."
        )
    if options.save:
        report.save(options.save)
    if options.json:
        kernels = [{**kernel.to_dict(), **{form: getattr(kernel, form) for form in options.show}} for kernel in chosen]
        print(json.dumps({**report.to_dict(), "kernels": kernels}, indent=1))
    elif options.show or options.kernel is not None:
        for kernel in chosen:
            print(f"{kernel.number:>2}. {kernel}", *(getattr(kernel, form) for form in options.show), sep="\n\n")
    else:
        print(report)
    return 0
