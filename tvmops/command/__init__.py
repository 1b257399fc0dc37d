"""The `tvmops` command."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from .. import __version__
from ..tuning import command as tune
from . import cache, doctor, explain

__all__ = ["main"]

_COMMANDS = {
    "doctor": (doctor, "check this installation, and say how to cure what is missing"),
    "explain": (explain, "show the kernels that a model compiles to"),
    "tune": (tune, "find the fastest schedule parameters for a model on this machine"),
    "cache": (cache, "show or empty the kernel cache"),
}
_STATUSES = "Exit status: 0 on success, 1 on failure, 2 for a wrong command line, 130 after Ctrl-C."


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("tvmops", description="A tensor compiler on Apache TVM.", epilog=_STATUSES)
    parser.add_argument("--version", action="version", version=f"tvmops {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        description = f"{summary.capitalize()}."
        module.add_arguments(commands.add_parser(name, help=summary, description=description, epilog=_STATUSES))
    options = parser.parse_args(argv)
    try:
        status = tune.status_of(_COMMANDS[options.command][0].run, options)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python flushes once more on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status
