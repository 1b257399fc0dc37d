from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "tools")
    import stubs

PROGRAM = """
import tvmops as ms
from tvmops import Tensor, nn, ops
from tvmops.ops import operations as P

class Net(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.dense, self.total = nn.Dense(2, 3), P.ReduceSum(keep_dims=True)

    def construct(self, x: Tensor) -> Tensor:
        return self.total(ops.add(self.dense(x), 1).relu().mean(dim=0).astype(ms.float16))

reveal_type(ops.add(Tensor(1), 2))
reveal_type(Tensor(1).relu())
reveal_type(Net().dense)
reveal_type(Net().total)
"""


def test_the_stubs_are_up_to_date():
    stale = [path.name for path, text in stubs.stubs().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `python tools/stubs.py`."


@pytest.mark.slow
def test_a_users_program_is_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (program := tmp_path / "program.py").write_text(PROGRAM)
    report, errors, status = pytest.importorskip("mypy.api").run([str(program), "--cache-dir", str(tmp_path)])
    assert status == 0, report + errors
    revealed = [line.rpartition(".")[2].strip('"') for line in report.splitlines() if "Revealed" in line]
    assert revealed == ["Tensor", "Tensor", "Dense", "ReduceSum"]
