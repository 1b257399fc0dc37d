import pytest

from tests.modes import Wrapped
from tvmops import Parameter, Tensor, nn


class Digit(nn.Cell):
    def __init__(self, digit):
        super().__init__()
        self.digit = Parameter(Tensor(float(digit)))

    def construct(self, x):
        return x * 10 + self.digit


def names(cell):
    return [parameter.name for parameter in cell.get_parameters()]


def test_changes_take_effect_on_the_next_call(mode):
    one, zero = Digit(1), Tensor(0.0)
    net = nn.SequentialCell(one, Digit(2), one)
    assert net(zero).item() == 121
    net.append(Digit(3))
    assert net(zero).item() == 1213
    net[1] = Digit(4)
    assert net(zero).item() == 1413
    del net[0]
    assert (net(zero).item(), net[1:](zero).item()) == (413, 13)


def test_a_list_is_guarded_through_its_owner(mode):
    cells = nn.CellList([Digit(1)])
    net = Wrapped(lambda x: cells[-1](x))
    assert net(Tensor(0.0)).item() == 1
    cells += [Digit(2)]
    assert net(Tensor(0.0)).item() == 2


def test_parameters_are_named_after_their_place():
    net = nn.Cell()
    net.body = nn.CellList([Digit(1), nn.SequentialCell({"inner": Digit(2)})])
    net.body.insert(0, Digit(3))
    assert len(net.body[1:]) == 2
    assert names(net) == ["body.0.digit", "body.1.digit", "body.2.inner.digit"]


def test_errors_leave_the_list_as_it_was():
    cells = nn.CellList([nn.Identity()])
    with pytest.raises(TypeError, match="Cells only"):
        cells.extend([Digit(1), len])
    with pytest.raises(IndexError, match="index 1 is out of range"):
        cells[1]
    assert len(cells) == 1
