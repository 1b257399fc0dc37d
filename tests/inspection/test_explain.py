import itertools
import json
import random
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import tvmops
from tvmops import Parameter, Tensor, nn, ops
from tvmops.inspection import drawing
from tvmops.inspection.layout import laid_out

pytestmark = pytest.mark.usefixtures("graph_mode")
X = Tensor(np.ones((64, 32), np.float32))
SVG = "{http://www.w3.org/2000/svg}"
HOSTILE = "<script>&\"'\x1b[2J\n\x00"


def two_kernels(x):
    centred = x - x.mean(0)
    return ops.softmax(centred)


def texts(report):
    return [text.text for text in ElementTree.fromstring(report._repr_svg_()).iter(f"{SVG}text")]


def test_lines_and_neighbours():
    first, second = tvmops.explain(two_kernels, X).kernels
    assert [line.text for line in first.lines] == ["centred = x - x.mean(0)"]
    assert [(line.file, line.text) for line in second.lines] == [(__file__, "return ops.softmax(centred)")]
    assert second.neighbours == [(1, "producer", "Sub", "they reduce along different axes")]
    assert first.neighbours == [(2, "consumer", "softmax", "they reduce along different axes")]
    assert "not merged with Sub (producer, kernel 1)" in str(second)


def test_siblings_and_unfused_neighbours():
    (sibling,) = tvmops.explain(lambda x: (x.sum(0), x.sum(1)), X).kernels[1].neighbours
    assert (sibling.relation, sibling.reason) == ("sibling", "they reduce along different axes")
    tvmops.set_context(enable_graph_kernel=False)
    assert tvmops.explain(lambda x: x * x + x, X).kernels[1].neighbours == [
        (1, "producer", "Mul", "graph kernel is off")
    ]


def test_a_copy_is_a_neighbour_and_nothing_is_assigned():
    weight = Parameter(np.arange(16, dtype=np.float32).reshape(4, 4), "weight")
    report = tvmops.explain(lambda: ops.assign(weight, weight.T + 1))
    assert report.kernels[-1].neighbours[0].relation == "producer"
    assert "weight" in texts(report) and weight.asnumpy()[0, 1] == 1


@pytest.mark.parametrize(
    ("function", "read", "written"),
    [
        (lambda x: x * x + x, 64 * 32, 64 * 32),
        (lambda x: x.sum(1), 64 * 32, 64),
        (lambda x: x[:2] + 1, 2 * 32, 2 * 32),
        (lambda x: x @ x.T, 64 * 32, 64 * 64),
        (lambda x: ops.broadcast_to(x[0], (100, 32)) + 1, 32, 100 * 32),
    ],
)
def test_bytes_moved(function, read, written):
    (kernel,) = tvmops.explain(function, X).kernels
    assert (kernel.bytes_read, kernel.bytes_written, kernel.bytes_moved) == (
        4 * read,
        4 * written,
        4 * (read + written),
    )


def test_code():
    (kernel,) = tvmops.explain(ops.sqrt, X).kernels
    assert "prim_func" in kernel.tir and kernel.source == kernel.tir
    assert "sqrt" in kernel.assembly and ".text" in kernel.assembly
    assert "assembly" not in kernel.to_dict()


def test_numpy_code():
    @tvmops.jit
    def step(a):
        a += np.exp(a)

    array = np.zeros(8)
    (kernel,) = tvmops.explain(step, array).kernels
    assert "np.exp" in kernel.ops and kernel.results == ["Float64[8]"] and not array.any()


def test_a_read_value_cuts_the_call():
    report = tvmops.explain(lambda x: x * 2 if x.sum().asnumpy() > 0 else x, X)
    assert [kernel.number for kernel in report.kernels] == [1, 2] and "reads a value 1 time" in str(report)


def test_saving(tmp_path):
    report = tvmops.explain(two_kernels, X)
    for suffix in "svg", "html", "json", "txt":
        report.save(tmp_path / f"report.{suffix}")
    assert json.loads((tmp_path / "report.json").read_text())["kernels"][1]["ops"] == ["softmax"]
    assert (tmp_path / "report.svg").read_text().strip() in (tmp_path / "report.html").read_text()
    with pytest.raises(ValueError, match=r"one of \.svg"):
        report.save(tmp_path / "report.png")
    with pytest.raises(TypeError, match="Pass a Cell, a function or a session"):
        tvmops.explain(nn.ReLU, X)


def test_names_stay_text():
    def double(x):
        return x * 2  # </pre><img src=x>

    double.__name__ = HOSTILE
    custom, weight = tvmops.custom_op(double), Parameter(X, HOSTILE)
    report = tvmops.explain(lambda: ops.softmax(custom(weight).sum(0) + weight))  # </title><script>
    assert texts(report).count(r"""<script>&"'\x1b[2J\n\x00""") >= 2
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.feed(report._repr_html_())
    assert tags == {"div", "svg", "g", "rect", "text", "path", "title", "details", "summary", "code", "pre"}
    assert all(line.isprintable() for line in str(report).split("\n"))
    assert HOSTILE in json.loads(json.dumps(report.to_dict()))["kernels"][0]["ops"]


def test_large_and_empty_pictures(monkeypatch):
    def long(x):
        for _ in range(3):
            x = sum([1] * 30, x)
            x = x @ x.T @ x
        return x

    monkeypatch.setattr(drawing, "_MAX_KERNELS", 4)
    report = tvmops.explain(long, X)
    assert report._repr_svg_().count('class="kernel"') == 4
    assert "11 more ops" in texts(report) and "the first 4 are drawn" in texts(report)[0]
    assert texts(tvmops.explain(lambda: 3)) == ["0 kernels, 0 B moved"]


@pytest.mark.parametrize("seed", range(10))
def test_boxes_never_overlap_and_edges_pass_between_them(seed):
    generator = random.Random(seed)
    sizes = [(generator.uniform(20, 200), generator.uniform(20, 90)) for _ in range(30)]
    edges = [edge for edge in itertools.combinations(range(30), 2) if generator.random() < 0.08]
    layout = laid_out(sizes, edges, (10, 10), 4)
    boxes = [(x, y, x + width, y + height) for (x, y), (width, height) in zip(layout.corners, sizes)]
    assert all(min(box) > -1e-6 and box[2] < layout.width + 1e-6 and box[3] < layout.height + 1e-6 for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    for source, target in edges:
        route = layout.routes[source, target]
        assert route[0][1] == boxes[source][3] < boxes[target][1] == route[-1][1]
        assert not any(a[0] <= x <= a[2] and a[1] <= y <= a[3] for x, y in route[2:-2] for a in boxes)
