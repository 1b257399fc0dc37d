"""Writes each phase of a compilation to disk, for `save_graphs` and `--dump_as_text`."""

from __future__ import annotations

import itertools
import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from .. import prims
from .._errors import warn
from .._text import printable
from ..compiler.backend import Backend
from ..compiler.naming import nodes_of
from ..compiler.passes import after_each_pass
from ..compiler.pipeline import door_observers, program_of
from ..compiler.program import HostCall, Program, spans_of
from ..compiler.summary import type_of
from ..frontend.tracing.trace import Trace, observers
from ..ir import dtypes
from ..ir.graph import Graph, Node
from ..runtime import cache
from ..runtime.plan import Plan
from .programs import Segment, segment_of
from .report import Report

_LONGEST_NAME = 60


def dump_into(roots: Sequence[Path]) -> None:
    """From now on; with no roots, stop."""
    dumper = _Dumper(roots)
    observers[:], door_observers[:] = ([dumper.of_trace], [dumper.of_door]) if roots else ([], [])
    if roots:
        cache.forget_plans()  # so that what has run already is written too, when it next runs


class _Dumper:
    """Gives each distinct graph of each function a folder within each of `roots`."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._folders: weakref.WeakKeyDictionary[Plan, dict[tuple[Path, str], Path]] = weakref.WeakKeyDictionary()

    def of_trace(self, trace: Trace, graph: Graph, plan: Plan) -> None:
        self._save(trace.name, plan, trace.is_repeated, lambda: _phases(segment_of(trace, graph), graph, trace.fuse))

    def of_door(self, name: str, graph: Graph, input_names: Sequence[str], backend: Backend, plan: Plan) -> None:
        program = program_of(graph, backend, fuse=True)
        segment = Segment(program, dict(zip(program.graph.inputs, input_names)), backend)
        self._save(name, plan, False, lambda: _phases(segment, graph, fuse=True))

    def _save(self, name: str, plan: Plan, is_repeated: bool, phases: Callable[[], Iterable[tuple[str, str]]]) -> None:
        if not plan.steps:
            return
        folders, files = self._folders.setdefault(plan, {}), dict[str, str]()
        for root in self._roots:
            folder = folders.get((root, name))
            if is_repeated and folder is not None and folder.exists():
                continue  # Python runs on each such call, but nothing is compiled
            files = files or dict(phases())
            try:
                folder = folders[root, name] = folder or _new_folder(root, name)
                folder.mkdir(parents=True, exist_ok=True)
                for file, text in files.items():
                    (folder / file).write_text(text + "\n", "utf-8")
            except OSError as error:
                warn(f"tvmops cannot save graphs in {root}: {error.strerror}. Choose a folder that can be written.")


def _new_folder(root: Path, name: str) -> Path:
    """Never one that exists, so that no run overwrites another's."""
    root.mkdir(parents=True, exist_ok=True)
    name = re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST_NAME] or "call"
    taken = (re.match(r"([0-9]{4,9})_", path.name) for path in root.iterdir())
    for number in itertools.count(max((int(found[1]) + 1 for found in taken if found), default=0)):
        folder = root / f"{number:04}_{name}"
        try:
            folder.mkdir()
        except FileExistsError:  # another process was quicker
            continue
        break
    return folder


def _phases(segment: Segment, traced: Graph, fuse: bool) -> Iterator[tuple[str, str]]:
    program, names, *_ = segment
    report, listing = Report([segment]), _Listing(program.graph, names, [x.body for x, _ in spans_of(program)])
    yield "0_traced.ir", _Listing(traced, dict(zip(traced.inputs, names.values()))).whole()
    for number, (name, graph) in enumerate(after_each_pass(traced, segment.backend.options(fuse)), 1):
        yield f"pass_{number:02}_{name}.ir", _Listing(graph, dict(zip(graph.inputs, names.values()))).whole()
    yield "1_simplified.ir", listing.whole()
    yield "2_fused.ir", listing.grouped(program)
    yield "3_lowered.ir", "\n".join(_lowered(program, listing))
    yield "4_scheduled.txt", repr(report)
    yield "graph.svg", report._repr_svg_()
    for kernel in report.kernels:
        yield f"kernel_{kernel.number}.tir", kernel.tir
        if kernel.source == kernel.tir:
            yield f"kernel_{kernel.number}.s", kernel.assembly
        else:
            yield f"kernel_{kernel.number}.cu", kernel.source


class _Names(dict[Node, str]):
    def __missing__(self, node: Node) -> str:
        """A loop has memory for a result that nothing reads, too."""
        return self.setdefault(node, f"%{len(self)}")


class _Listing:
    """A graph as text, a node to a line."""

    def __init__(self, graph: Graph, input_names: Mapping[Node, str], bodies: Sequence[Graph] = ()) -> None:
        self._graph, self._input_names = graph, input_names
        self.names = _Names()
        for each in (graph, *bodies):
            self.names.update(
                {x: f"%{number}" for number, x in enumerate((*each.inputs, *each.nodes), len(self.names))}
            )

    def _line(self, node: Node) -> str:
        start = f"{self.names[node]}: {type_of(node)} ="
        if node in self._input_names:
            return printable(f"{start} input  # {self._input_names[node]}")
        operands = ", ".join([*map(self.names.__getitem__, node.inputs), *_attributes(node)])
        return printable(f"{start} {node.prim.name}({operands})  # {node.origin.op} at {node.origin.line}")

    def _ending(self) -> list[str]:
        writes = [f"assign {self.names[target]} = {self.names[value]}" for target, value in self._graph.writes]
        return [*writes, f"return {', '.join(self.names[node] for node in self._graph.outputs)}"]

    def whole(self) -> str:
        return "\n".join([*map(self._line, (*self._graph.inputs, *self._graph.nodes)), *self._ending()])

    def grouped(self, program: Program) -> str:
        lines = [self._line(node) for node in self._graph.inputs]
        between: defaultdict[int, list[str]] = defaultdict(list)  # by the number of kernels before them
        for each in program.interludes:
            if isinstance(each, HostCall):
                nodes = each.stage.node, *each.stage.made
                between[each.before] += "host step:", *(f"  {self._line(node)}" for node in nodes)
            elif each.opens:
                stage, body, flag, is_loop, _ = each.region
                inputs = ", ".join(map(self.names.__getitem__, body.inputs))
                between[each.before] += (
                    f"{'while' if is_loop else 'if'} {self.names[flag]}:",
                    f"  {self._line(stage.node)}",
                    f"  with {inputs}",
                )
            else:
                between[each.before].append("end")
        lines += between[0]
        for number, (group, lowered, _) in enumerate(program.units, 1):
            lines.append(f"kernel {number}:")
            lines += [f"  {self._line(node)}" for node in nodes_of(group)]
            if group is None:
                lines.append("  copy {} to {}".format(*map(self.names.__getitem__, lowered.buffers)))
            lines += between[number]
        return "\n".join([*lines, *self._ending()])


def _attributes(node: Node) -> Iterable[str]:
    if node.prim is prims.constant and node.dtype.is_float:
        return [str(dtypes.to_numpy(node.dtype).type(dtypes.float_from_word(node.attrs[0], node.dtype)))]
    return map(_attribute, node.attrs)


def _attribute(value: object) -> str:
    if isinstance(value, Graph):
        return f"{{{', '.join(node.prim.name for node in value.nodes)}}}"
    return "rule" if callable(value) else repr(value)


def _lowered(program: Program, listing: _Listing) -> Iterator[str]:
    for number, (_, (kernel, buffers, _), _) in enumerate(program.units, 1):
        yield f"kernel {number}:"
        for at, node in enumerate(buffers):
            yield f"  buffer {at}: {listing.names[node]}, {type_of(node)}"
        for axis, loop in enumerate(kernel.loops):
            yield f"  axis {axis}: {loop.extent}{', reduced' * loop.reduced}"
        for ref, (op, dtype, args, attr) in enumerate(kernel.body):
            operands = [*(f"v{arg}" for arg in args), *([] if attr is None else [repr(attr)])]
            yield f"  v{ref}: {dtype} = {op}({', '.join(operands)})"
        for store in kernel.stores:
            yield f"  buffer {store.buffer}[v{store.at}] = {', '.join(f'v{value}' for value in store.values)}"
