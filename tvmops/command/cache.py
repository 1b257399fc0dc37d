"""`tvmops cache`."""

from __future__ import annotations

import argparse
import json

from .._text import counted, in_bytes, printable, table
from ..compiler import records
from ..runtime import cache, store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["info", "clear"], help="clear keeps tuning records, and files not ours")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def run(options: argparse.Namespace) -> int:
    ours, tuning = cache.current().store, records.current()
    sizes = [status.st_size for _, status in ours.entries()]
    facts = {"folder": str(ours.folder), "entries": len(sizes), "bytes": sum(sizes)}
    amount = f"{counted(len(sizes), 'file')}, {in_bytes(sum(sizes))}"
    if options.action == "clear":
        cache.clear()
        print(json.dumps(facts, indent=1) if options.json else printable(f"Removed {amount} from {ours.folder}."))
        return 0
    limit, problem = store.limit_bytes(), ours.problem()
    facts |= {"limit_bytes": int(limit), "problem": problem}
    facts |= {"tuning_folder": str(tuning.folder), "tuning_records": len(tuning.keys)}
    rows = [
        ["folder", f"{ours.folder}" + f" (not used, because {problem})" * bool(problem)],
        ["kernels", f"{amount}, of at most {in_bytes(limit)}"],
        ["tuning", f"{counted(len(tuning.keys), 'record')} in {tuning.folder}"],
    ]
    print(json.dumps(facts, indent=1) if options.json else table(rows))
    return 0
