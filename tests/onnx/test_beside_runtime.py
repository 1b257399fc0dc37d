"""Real and quantised models, and what the node tests leave out, against ONNX Runtime."""

import numpy as np
import pytest

from tvmops.onnx import InferenceSession

from .models import model, normal

pytestmark = pytest.mark.slow


@pytest.fixture
def runtime():
    return pytest.importorskip("onnxruntime")


@pytest.fixture
def errors_of(runtime):
    def errors(source, *feeds):
        """Of each output for each feed, relative to its largest element."""
        options = runtime.SessionOptions()
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.x64quantprecision", "1")  # or its int8 products saturate on AVX2
        ours, theirs = InferenceSession(source), runtime.InferenceSession(source, options)
        assert [(x.name, x.type, x.shape) for x in ours.get_inputs()] == [
            (x.name, x.type, x.shape) for x in theirs.get_inputs()
        ]
        pairs = [pair for feed in feeds for pair in zip(ours.run(None, feed), theirs.run(None, feed), strict=True)]
        assert [(a.shape, a.dtype) for a, _ in pairs] == [(b.shape, b.dtype) for _, b in pairs]
        return [abs(a - b.astype(float)).max(initial=0) / (abs(b).max(initial=0) or 1) for a, b in pairs]

    return errors


def downloaded(repository, file):
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download(repository, file)
    except Exception as error:
        pytest.skip(f"{repository} cannot be downloaded: {error}")


def sentences(batch, length):
    random = np.random.default_rng(length)
    mask = np.arange(length) < random.integers(length // 2 + 1, length + 1, (batch, 1))
    ids = random.integers(0, 30_000, (batch, length))
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": ids * 0}


def test_minilm(errors_of):
    feeds = (sentences(*shape) for shape in [(1, 1), (1, 16), (3, 37), (8, 128), (2, 256)])
    errors = errors_of(downloaded("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), *feeds)
    print(max(errors))
    assert max(errors) < 1e-4


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("name", ["mobilenetv2_100.ra_in1k", "resnet50.a1_in1k"])
@pytest.mark.filterwarnings("ignore")
def test_timm_as_torch_exports_it(errors_of, tmp_path, name, dynamo):
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    if dynamo:
        pytest.importorskip("onnxscript")
    downloaded(f"timm/{name}", "model.safetensors")
    net, x, path = timm.create_model(name, pretrained=True).eval(), normal(2, 3, 224, 224), tmp_path / "net.onnx"
    dynamic = {"dynamic_shapes": [{0: "batch"}]} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(net, (torch.from_numpy(x),), path, input_names=["x"], dynamo=dynamo, **dynamic)
    errors = errors_of(str(path), {"x": x}, {"x": x[:1]})
    print(max(errors))
    assert max(errors) < 1e-4


@pytest.mark.parametrize("form", ["dynamic", "QDQ", "QOperator"])
def test_what_its_quantiser_writes(errors_of, tmp_path, form):
    quantization = pytest.importorskip("onnxruntime.quantization")
    text = """g (float[n, 3, 12, 12] x) => (float[n, 5] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, w, b)
        c = LeakyRelu(a)
        d = Sigmoid(a)
        e = Mul(c, d)
        f = Add(e, a)
        g = Concat<axis = 1>(f, d)
        h = AveragePool<kernel_shape = [2, 2]>(g)
        i = GlobalAveragePool(h)
        j = Flatten(i)
        k = MatMul(j, square)
        l = Gemm<transB = 1>(k, head, bias)
        y = Softmax(l)
    }"""
    weights = {"w": (4, 3, 3, 3), "b": (4,), "square": (8, 8), "head": (5, 8), "bias": (5,)}
    proto, path = model(text, **{name: normal(*shape) / 3 for name, shape in weights.items()}), tmp_path / "q.onnx"
    feeds = [{"x": normal(4, 3, 12, 12, seed=seed)} for seed in range(3)]
    if form == "dynamic":
        quantization.quantize_dynamic(proto, path, weight_type=quantization.QuantType.QUInt8)
    else:
        remaining = iter(feeds)
        reader = type("Reader", (), {"get_next": lambda self: next(remaining, None)})()
        quantization.quantize_static(proto, path, reader, quantization.QuantFormat[form], per_channel=True)
    assert np.median(errors_of(str(path), *feeds)) < 1e-4  # a value on a tie may round the other way


def integers(*values):
    return np.array(values, np.int64)


def floats(*values):
    return np.array(values, np.float32)


IMAGE, STEPS = normal(2, 4, 9, 10), normal(5, 3, 4)
LENGTHS = np.array([5, 2, 4], np.int32)
CODES = np.random.default_rng(0).integers(0, 256, (6, 3, 8), np.uint8)


def recurrent(gates, times=1):
    weights = normal(2, gates * 6, 4, seed=1), normal(2, gates * 6, 6, seed=2) / 2, normal(2, gates * 12)
    return np.tile(STEPS, (times, 1, 1)), *weights, LENGTHS * times


CASES = [
    (9, 'Upsample<mode = "linear">', IMAGE, floats(1, 1, 1.5, 2)),
    (10, "Resize", IMAGE, floats(1, 1, 0.6, 2.5)),
    (
        11,
        'Resize<coordinate_transformation_mode = "asymmetric", nearest_mode = "floor">',
        IMAGE,
        floats(),
        floats(1, 1, 3, 0.7),
    ),
    (
        11,
        'Resize<mode = "linear", coordinate_transformation_mode = "pytorch_half_pixel">',
        IMAGE,
        floats(),
        floats(),
        integers(2, 4, 1, 23),
    ),
    (10, "RoiAlign<output_height = 2, output_width = 3>", IMAGE, floats([0, 1, 8, 7], [-3, 2, 4, 12]), integers(1, 0)),
    (18, 'ConvTranspose<group = 2, strides = [2, 3], auto_pad = "SAME_LOWER">', IMAGE, normal(4, 3, 3, 4)),
    (
        18,
        "ConvTranspose<strides = [3, 2], dilations = [2, 1], pads = [1, 0, 2, 3], output_padding = [2, 1]>",
        IMAGE,
        normal(4, 3, 2, 3),
    ),
    (18, 'Conv<group = 2, strides = [2, 2], auto_pad = "SAME_LOWER">', IMAGE, normal(6, 2, 4, 2)),
    (
        18,
        "MaxPool<kernel_shape = [3, 2], strides = [2, 3], pads = [1, 0, 0, 1], ceil_mode = 1, storage_order = 1>:2",
        IMAGE,
    ),
    (
        18,
        "AveragePool<kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1, count_include_pad=1>",
        IMAGE,
    ),
    (18, "Slice", IMAGE, integers(-1, 100), integers(-(2**63), 2), integers(-1, 2), integers(-3, -2)),
    (18, 'Pad<mode = "edge">', IMAGE, integers(0, 0, -2, 3, 0, 1, 2, -4)),
    (18, 'LSTM<hidden_size = 6, direction = "bidirectional", clip = 2.0, input_forget = 1>:3', *recurrent(4)),
    (18, 'LSTM<hidden_size = 6, direction = "bidirectional">:3', *recurrent(4, times=6)),
    (18, 'GRU<hidden_size = 6, direction = "bidirectional">:2', *recurrent(3, times=6)),
    (18, 'GRU<hidden_size = 6, direction = "bidirectional", linear_before_reset = 1>:2', *recurrent(3)),
    (18, 'RNN<hidden_size = 6, direction = "bidirectional", activations = ["Relu", "Tanh"]>:2', *recurrent(1)),
    (23, "Attention<is_causal = 1>", IMAGE, IMAGE[:, :2], IMAGE[:, 2:], normal(2, 1, 9, 9)),
    (18, "com.microsoft.MatMulNBits<K = 40, N = 6, bits = 4, block_size = 16>", normal(2, 40), CODES, normal(18)),
    (
        18,
        "com.microsoft.MatMulNBits<K = 48, N = 6, bits = 4, block_size = 16>",
        normal(2, 48),
        CODES,
        normal(18),
        CODES[:, 0, :2].ravel(),
    ),
    (18, "com.microsoft.SkipLayerNormalization", STEPS, STEPS[::-1], normal(4), normal(4, seed=1), normal(4, seed=2)),
    (18, "com.microsoft.FastGelu", STEPS, normal(4)),
    (18, "com.microsoft.BiasGelu", STEPS, normal(4)),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[1][:24])
def test_one_op(errors_of, case):
    opset, op, x, *others = case
    op, _, count = op.partition(":")
    weights = {f"w{at}": each for at, each in enumerate(others)}
    inputs, outputs = ", ".join(["x", *weights]), ", ".join(f"y{at}" for at in range(int(count or 1)))
    text = f"g (float{list(x.shape)} x) => ({outputs}) {{ {outputs} = {op}({inputs}) }}"
    proto = model(text, opset, ', "com.microsoft": 1', **weights)
    for output in proto.graph.output if "microsoft" in op else ():
        output.type.tensor_type.elem_type = 1
    assert max(errors_of(proto.SerializeToString(), {"x": x})) < 1e-5
