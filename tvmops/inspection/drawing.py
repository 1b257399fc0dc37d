"""Draws a call as SVG: a box for each kernel, with the graph of its ops inside."""

from __future__ import annotations

import html
import unicodedata
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .._text import counted, in_bytes, listed, printable, shortened
from ..compiler.naming import nodes_of
from ..compiler.summary import type_of
from ..ir.graph import Kind, Node
from .kernels import HostStepReport, KernelReport
from .layout import Edge, Point, laid_out

_MAX_KERNELS = 400
_MAX_OPS = 20  # in one box; those in the middle of a longer list become one
_MAX_OPERANDS = 10
_MAX_LABEL = 30
_FONT_SIZE, _CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING, _MARGIN = 12, 7.3, 22, 10, 16
_INK, _FAINT = "#1f2933", "#616e7c"
# The outline and the fill of a kernel.
_COLOURS = {
    Kind.MAP: ("#2f6fb3", "#e6f0fa"),
    Kind.REDUCE: ("#2d8049", "#e5f5ea"),
    **dict.fromkeys((Kind.CONTRACT, Kind.NESTED), ("#b3621b", "#fdf0e1")),
}
_OTHER_COLOURS = "#7a4fb0", "#f1eafa"


class _Shape(NamedTuple):
    """Markup with its corner at the origin."""

    size: Point
    markup: str


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _width(text: str) -> float:
    return _CHARACTER_WIDTH * sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in printable(text))


def _text(text: str, x: float, top: float, colour: str = _INK, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{top + 15:.1f}" fill="{colour}"{style}>{_escaped(text)}</text>'


def _tip(lines: Iterable[str]) -> str:
    return "<title>" + "\n".join(map(_escaped, lines)) + "</title>"


def _moved(markup: str, corner: Point) -> str:
    return f'<g transform="translate({corner[0]:.1f} {corner[1]:.1f})">{markup}</g>'


def _rectangle(size: Point, radius: int, outline: str, fill: str) -> str:
    return f'<rect width="{size[0]:.1f}" height="{size[1]:.1f}" rx="{radius}" fill="{fill}" stroke="{outline}"/>'


def _arrow(route: Sequence[Point], head: float, tip: str = "") -> str:
    *route, _, (x, y) = route
    route += [(x, y - head)] * 2
    path = "M{:.1f} {:.1f}V{:.1f}".format(*route[0], route[1][1])
    for (x0, y0), (x1, y1), (_, end) in zip(route[1::2], route[2::2], route[3::2]):
        path += f"C{x0:.1f} {(y0 + y1) / 2:.1f} {x1:.1f} {(y0 + y1) / 2:.1f} {x1:.1f} {y1:.1f}V{end:.1f}"
    line = f'<path d="{path}" fill="none" stroke="{_FAINT}" stroke-width="{head / 5}"/>'
    return f'<g>{tip}{line}<path d="M{x:.1f} {y:.1f}l{-head / 2} {-head}h{head}z" fill="{_FAINT}"/></g>'


def _graph(shapes: Sequence[_Shape], edges: dict[Edge, str], gap: Point, head: float) -> _Shape:
    layout = laid_out([shape.size for shape in shapes], edges, gap, per_row=4)
    arrows = [_arrow(layout.routes[edge], head, tip) for edge, tip in edges.items()]
    boxes = [_moved(shape.markup, corner) for shape, corner in zip(shapes, layout.corners)]
    return _Shape((layout.width, layout.height), "\n".join(arrows + boxes))


def _pill(label: str, tip: str, outline: str | None) -> _Shape:
    """An op, or without an outline, an operand."""
    label = shortened(label, _MAX_LABEL)
    size = _width(label) + 14, _LINE_HEIGHT
    frame = _rectangle(size, 4, outline, "#ffffff") if outline else _rectangle(size, 11, "#cbd2d9", "#f5f7fa")
    text = _text(label, size[0] / 2, 0, _INK if outline else _FAINT, ' text-anchor="middle"')
    return _Shape(size, f"<g>{_tip([tip])}{frame}{text}</g>")


def _folded(pills: dict[Hashable, _Shape], limit: int, noun: str, outline: str | None) -> dict[Hashable, _Shape]:
    if len(pills) <= limit:
        return pills
    hidden = list(pills)[limit // 2 : 1 - limit // 2]
    rest = _pill(counted(len(hidden), f"more {noun}"), "", outline)
    return {**pills, **dict.fromkeys(hidden, rest)}


def _contents(kernel: KernelReport, makers: dict[Node, int], outline: str) -> _Shape:
    nodes = nodes_of(kernel._unit.group)
    inside, names = set(nodes), kernel._segment.input_names
    flows: list[tuple[Node, Hashable]] = [(operand, node.origin) for node in nodes for operand in node.inputs]
    ops: dict[Hashable, _Shape] = {node.origin: _pill(node.origin.op, str(node.origin.line), outline) for node in nodes}
    if not ops:
        ops[None] = _pill(kernel.ops[0], str(kernel.lines[0]), outline)
        flows += [(kernel._unit.lowered.buffers[0], None)]
    operands: dict[Hashable, _Shape] = {
        node: _pill(names.get(node) or f"from {makers[node]}", type_of(node), None)
        for node, _ in flows
        if node not in inside and (node in names or node in makers)
    }
    pills = {**_folded(operands, _MAX_OPERANDS, "operand", None), **_folded(ops, _MAX_OPS, "op", outline)}
    shapes = list({id(pill): pill for pill in pills.values()}.values())
    numbers = {id(shape): number for number, shape in enumerate(shapes)}
    ends = ((node.origin if node in inside else node, reader) for node, reader in flows)
    edges = ((numbers[id(pills[source])], numbers[id(pills[reader])]) for source, reader in ends if source in pills)
    return _graph(shapes, {edge: "" for edge in edges if edge[0] < edge[1]}, (10, 18), 5)


def _box(kernel: KernelReport, makers: dict[Node, int]) -> _Shape:
    group = kernel._unit.group
    outline, fill = _COLOURS.get(group.kind, _OTHER_COLOURS) if group else _OTHER_COLOURS
    contents = _contents(kernel, makers, outline)
    title, moved = f"{kernel.number}. {kernel.schedule}{' (tuned)' * kernel.tuned}", in_bytes(kernel.bytes_moved)
    results = shortened(listed(kernel.results), 44)
    width = max(contents.size[0], _width(f"{title}  {moved}"), _width(results)) + 2 * _PADDING
    size = width, contents.size[1] + 2 * _LINE_HEIGHT + 16
    parts = [
        _tip([kernel._heading(), *kernel._details()]),
        _rectangle(size, 8, outline, fill),
        _text(title, _PADDING, 3, outline, ' font-weight="bold"'),
        _text(moved, width - _PADDING, 3, _FAINT, ' text-anchor="end"'),
        _moved(contents.markup, ((width - contents.size[0]) / 2, _LINE_HEIGHT + 8)),
        _text(results, width / 2, size[1] - _LINE_HEIGHT - 3, _FAINT, ' text-anchor="middle"'),
    ]
    return _Shape(size, f'<g class="kernel">{"".join(parts)}</g>')


def _host_box(step: HostStepReport) -> _Shape:
    pill = _pill(f"host step: {step.op}", str(step.line), _FAINT)
    return _Shape(pill.size, f'<g class="host-step">{pill.markup}</g>')


def _host_edges(order: Sequence[KernelReport | HostStepReport]) -> Iterator[Edge]:
    """Those into and out of host steps, by position in `order`."""
    makers: dict[Node, int] = {}
    for position, each in enumerate(order):
        group = each._unit.group if isinstance(each, KernelReport) else None
        for stage in [each._stage] if isinstance(each, HostStepReport) else group.stages if group else ():
            for maker in (makers[node] for node, _ in stage.reads if node in makers):
                if HostStepReport in (type(each), type(order[maker])):
                    yield maker, position
            makers.update(dict.fromkeys(stage.made, position))


def drawn(order: Sequence[KernelReport | HostStepReport], caption: str) -> str:
    """The picture has no ids, styles or scripts, so any number of them can share a page."""
    if len(order) > _MAX_KERNELS:
        order, caption = order[:_MAX_KERNELS], f"{caption}; the first {_MAX_KERNELS} are drawn"
    kernels = [each for each in order if isinstance(each, KernelReport)]
    places = {each.number: position for position, each in enumerate(order) if isinstance(each, KernelReport)}
    makers = {stage.node: each.number for each in kernels if each._unit.group for stage in each._unit.group.stages}
    edges = {
        (places[neighbour.number], places[kernel.number]): _tip([f"not merged: {neighbour.reason}"])
        for kernel in kernels
        for neighbour in kernel.neighbours
        if neighbour.relation == "producer"
    }
    boxes = [_box(each, makers) if isinstance(each, KernelReport) else _host_box(each) for each in order]
    graph = _graph(boxes, {**dict.fromkeys(_host_edges(order), ""), **edges}, (24, 44), 8)
    width = round(max(graph.size[0], _width(caption)) + 2 * _MARGIN)
    height = round(graph.size[1] + _LINE_HEIGHT + 2.5 * _MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="{_FONT_SIZE}">\n'
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>{_text(caption, _MARGIN, _MARGIN / 2)}\n'
        f"{_moved(graph.markup, ((width - graph.size[0]) / 2, _LINE_HEIGHT + 1.5 * _MARGIN))}\n</svg>"
    )
