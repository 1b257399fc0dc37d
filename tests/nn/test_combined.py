import numpy as np
import pytest

from tvmops import Tensor, nn

X = np.random.default_rng(0).standard_normal((4, 3, 5), "float32")


def test_layers_with_a_norm_and_an_activation(mode):
    dense = nn.DenseBnAct(5, 2, has_bn=True, activation="leakyrelu", alpha=0.1).set_train()
    found = X[:, 0] @ dense.dense.weight.asnumpy().T
    found = (found - found.mean(0)) / np.sqrt(found.var(0) + 1e-5)
    np.testing.assert_allclose(dense(Tensor(X[:, 0])), np.maximum(found, found * 0.1), atol=1e-5)
    conv = nn.Conv2dBnAct(3, 2, 1, activation="relu")
    wanted = np.einsum("ncl,oc->nol", X, conv.conv.weight.asnumpy()[..., 0, 0]).clip(0)
    np.testing.assert_allclose(conv(Tensor(X[..., None]))[..., 0], wanted, atol=1e-6)


@pytest.mark.parametrize("merged_with", [None, 0])
def test_a_layer_at_each_time(merged_with):
    layer = nn.Linear(5, 2, bias=False)
    found = nn.TimeDistributed(layer, 1, merged_with)(Tensor(X))
    np.testing.assert_allclose(found, X @ layer.weight.asnumpy().T, atol=1e-6)


def test_looked_up_rows_are_limited():
    found = nn.EmbeddingLookup(4, 5, Tensor(X[:, 0]), max_norm=1.5)(Tensor([3, 0, 1]))
    rows = X[[3, 0, 1], 0]
    np.testing.assert_allclose(found, rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True) / 1.5, 1), 1e-6)


def test_a_dict_of_cells_follows_its_changes(mode):
    class Heads(nn.Cell):
        def __init__(self):
            super().__init__()
            self.heads = nn.CellDict({"keys": nn.PReLU()})

        def construct(self, x):
            return {name: head(x) for name, head in self.heads.items()}

    net = Heads()
    assert list(net(Tensor(X))) == ["keys"]
    net.heads["dense"] = nn.Dense(5, 2)
    assert net(Tensor(X))["dense"].shape == (4, 3, 2)
    assert [each.name for each in net.trainable_params()[1:]] == ["heads.dense.weight", "heads.dense.bias"]


def test_what_subclasses_reach_for(graph_mode, traces):
    class Standardised(nn.Conv2d):
        def construct(self, x):
            return self.bias_add(self.conv2d(x, self.weight * 2), self.bias)

    layer, x = Standardised(3, 2, 1, has_bias=True), Tensor(X[..., None])
    layer.compile(x)
    wanted = np.einsum("ncl,oc->nol", X, layer.weight.asnumpy()[..., 0, 0] * 2) + layer.bias.asnumpy()[:, None]
    np.testing.assert_allclose(layer(x)[..., 0], wanted, atol=1e-5)
    assert len(traces) == 1 and nn.SGD(layer.trainable_params()).target == "CPU"


def test_a_missing_module_says_where_the_list_is():
    with pytest.raises(ImportError, match=r"tvmops has no 'mindrecord'.*docs/coverage.md"):
        import tvmops.mindrecord  # noqa: F401
    with pytest.raises(AttributeError, match=r"docs/coverage.md"):
        _ = nn.ThorOptimizer


class Wrapper(nn.Cell):
    def __init__(self, layer):
        super().__init__(auto_prefix=False)
        self.layer = layer

    def construct(self, x):
        return self.layer(x)


def test_a_layer_may_be_replaced_through_its_parents_dict(mode):
    net = nn.SequentialCell(nn.ReLU(), dense := nn.Dense(5, 2))
    net(Tensor(X))
    net._cells["0"] = nn.Identity()
    net._cells["1"] = Wrapper(dense)
    net.cell_list = list(net.cells())
    np.testing.assert_allclose(net(Tensor(X)), X @ dense.weight.asnumpy().T + dense.bias.asnumpy(), atol=1e-6)
    assert list(net.parameters_dict()) == ["1.weight", "1.bias"]
