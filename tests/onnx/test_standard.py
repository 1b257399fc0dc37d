from collections import Counter

import pytest

from . import standard

# One case from each of these modules of the standard's, which between them reach every file of the table.
SAMPLE = {
    "attention": "test_attention_3d_gqa_with_past_and_present",
    "averagepool": "test_averagepool_2d_ceil_last_window_starts_on_pad",
    "castlike": "test_castlike_FLOAT_to_FLOAT8E4M3FN",
    "convtranspose": "test_convtranspose_output_shape",
    "dft": "test_dft_inverse",
    "dynamicquantizelinear": "test_dynamicquantizelinear",
    "gathernd": "test_gathernd_example_int32_batch_dim1",
    "gridsample": "test_gridsample_reflection_padding",
    "if_": "test_if_seq",
    "logsoftmax": "test_logsoftmax_axis_1",
    "lstm": "test_lstm_with_peepholes",
    "maxpool": "test_maxpool_with_argmax_2d_precomputed_strides",
    "nonmaxsuppression": "test_nonmaxsuppression_two_classes",
    "pad": "test_reflect_pad",
    "qlinearmatmul": "test_qlinearmatmul_2D_uint8_float32",
    "quantizelinear": "test_quantizelinear_int4",
    "reducemax": "test_reduce_max_empty_set",
    "resize": "test_resize_downsample_scales_cubic_antialias",
    "rotaryembedding": "test_rotary_embedding_interleaved",
    "scan": "test_scan9_sum",
    "slice": "test_slice_neg_steps",
}


@pytest.mark.parametrize("module", SAMPLE)
def test_a_sample_of_the_node_tests(module):
    (case,) = (case for case in standard.cases(module) if case.name == SAMPLE[module])
    assert standard.outcome(case) == standard.RIGHT


@pytest.mark.slow
def test_all_node_tests():
    """`pytest -s` prints the counts that docs/onnx.md gives."""
    counts, wrong = Counter(), {}
    for case in standard.cases():
        try:
            counts["plain" if standard.is_plain(case.model) else "other", standard.outcome(case)] += 1
        except AssertionError as error:
            wrong[case.name] = str(error)
    print(*sorted(counts.items()), *wrong, sep="\n")
    assert not wrong
    assert counts["plain", standard.RIGHT] >= 0.95 * sum(
        count for (kind, _), count in counts.items() if kind == "plain"
    )
