"""The tuner's command line."""

from __future__ import annotations

import argparse
import dataclasses
import importlib.machinery
import importlib.util
import json
import math
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from .._text import printable
from ..context import GRAPH_MODE, set_context
from ..frontend.tensors.tensor import Tensor
from ..inspection.programs import Net
from ..ir import dtypes
from ..ir.graph import TensorType
from ..onnx import InferenceSession
from . import tune

_INTERRUPTED = 130
_EXAMPLE = "such as 32x128:float32"


class UsageError(Exception):
    """The command line names something that is not there."""


def _input_type(text: str) -> TensorType:
    extents, _, name = text.partition(":")
    if not re.fullmatch(r"([0-9]+(x[0-9]+)*)?", extents) or not text:
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape and a dtype, {_EXAMPLE}")
    if name and name not in dtypes.BY_NAME:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(dtypes.BY_NAME)}")
    return TensorType(tuple(int(extent) for extent in extents.split("x") if extent), dtypes.BY_NAME[name or "float32"])


def _input_or_model(text: str) -> TensorType | str:
    """`--input` takes every word after it, and so may get the model."""
    return (
        text
        if re.search(r"\.(onnx|py)\b", text, re.IGNORECASE) or Path(text.rpartition(":")[0]).is_file()
        else _input_type(text)
    )


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of seconds")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """What `load_model` needs."""
    parser.add_argument(
        "model",
        nargs="?",
        metavar="MODEL",
        help="FILE.onnx, or FILE.py:NAME for a Cell, its class or a function; NAME() calls a function that makes one",
    )
    parser.add_argument(
        "--input",
        action="extend",
        nargs="+",
        type=_input_or_model,
        default=[],
        metavar="SHAPE[:DTYPE]",
        help=f"one for each argument, {_EXAMPLE}; :int32 is a scalar",
    )
    parser.add_argument("--numpy", action="store_true", help="pass ndarrays, to a function written with NumPy")
    parser.add_argument("--device", choices=["CPU", "GPU"], help="default: the CPU, or what the model's file sets")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """What `run` needs."""
    add_model_arguments(parser)
    parser.add_argument("--budget", type=_seconds, default=60, metavar="SECONDS", help="how long to search (60)")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def _named_in_file(text: str) -> Callable[..., Any]:
    file, _, name = text.rpartition(":")
    if not file or not name:
        raise UsageError(f"{text!r} names no model. Write FILE.py:NAME, such as model.py:Net, or FILE.onnx.")
    if not Path(file).is_file():
        raise UsageError(f"there is no file {file}.")
    loader = importlib.machinery.SourceFileLoader("_tvmops_model", file)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=file)
    spec.has_location = True
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(Path(file).resolve().parent))  # as when the file is run, it may import its neighbours
    sys.argv = [file]  # and it may parse its arguments
    loader.exec_module(module)
    found = getattr(module, name.removesuffix("()"), None)
    if not callable(found):
        raise UsageError(f"{file} defines no Cell or function called {name.removesuffix('()')}.")
    if not isinstance(found, type) and not name.endswith("()"):
        return found
    try:
        return found()
    except TypeError as error:
        cure = f"Make the model in the file, as in `net = {found.__name__}(...)`, and name that."
        raise UsageError(f"{found.__name__}() failed: {error}. {cure}") from error


def _session(file: str) -> InferenceSession:
    if not Path(file).is_file():
        raise UsageError(f"there is no file {file}.")
    return InferenceSession(file)


def _declared_types(session: InferenceSession, given: Sequence[TensorType]) -> list[TensorType]:
    """The model says its inputs' dtypes, and their shapes too unless those are dynamic."""
    ports = session._model.required_inputs
    shapes: list[Any] = [each.shape for each in given] or [port.sizes for port in ports]
    if len(shapes) != len(ports) or any(shape is None or None in shape for shape in shapes):
        declared = ", ".join(f"{port.name!r} {port.node_arg.shape}" for port in ports)
        raise UsageError(f"pass --input with a shape for each of the model's inputs: {declared}.")
    return [TensorType(tuple(shape), port.element.dtype) for shape, port in zip(shapes, ports)]


def load_model(options: argparse.Namespace) -> tuple[Net, list[Any]]:
    """The model, and seeded inputs for it: normal floats, and zeros otherwise, since zero is always a valid index."""
    if len(named := [each for each in (options.model, *options.input) if isinstance(each, str)]) != 1:
        raise UsageError(f"got {len(named)} models. Name one, as FILE.py:NAME or FILE.onnx.")
    set_context(mode=GRAPH_MODE)
    net: Net = _session(named[0]) if named[0].lower().endswith(".onnx") else _named_in_file(named[0])
    if options.device:
        set_context(device_target=options.device)
    generator, types = np.random.default_rng(0), [each for each in options.input if not isinstance(each, str)]
    if isinstance(net, InferenceSession):
        types = _declared_types(net, types)
    inputs = [
        Tensor(generator.standard_normal(shape, np.float32) if dtype.is_float else np.zeros(shape, np.uint8), dtype)
        for shape, dtype in types
    ]
    return net, [each.asnumpy() for each in inputs] if options.numpy else inputs


def run(options: argparse.Namespace) -> int:
    with redirect_stdout(sys.stderr):  # what the model prints must not spoil the JSON
        net, inputs = load_model(options)
        report = tune(net, *inputs, budget=options.budget)
    print(json.dumps(dataclasses.asdict(report), indent=1, default=str) if options.json else report)
    return _INTERRUPTED if report.interrupted else 0


def status_of(command: Callable[[argparse.Namespace], int], options: argparse.Namespace) -> int:
    """Run a command. The exit status is its own; 1 if it fails; 2 for a wrong command line; 130 after Ctrl-C."""
    arguments = sys.argv
    try:
        return command(options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as error:
        is_foreseen = isinstance(error, UsageError | RuntimeError | OSError | ValueError | TypeError | MemoryError)
        message = str(error) if is_foreseen else traceback.format_exc()  # most likely a fault in the model's file
        print("error:", "\n".join(map(printable, message.splitlines())), file=sys.stderr)
        if options.json:
            print(json.dumps({"error": message}))
        return 2 if isinstance(error, UsageError) else 1
    finally:
        sys.argv = arguments


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description="Find the fastest schedule parameters for a model on this machine.")
    add_arguments(parser)
    return status_of(run, parser.parse_args(argv))
