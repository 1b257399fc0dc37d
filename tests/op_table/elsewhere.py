"""The exported names that do not fit a row, under the test file that covers them."""

TESTED_ELSEWHERE = {
    "autodiff/test_gradient.py": "ops.GradOperation ops.get_grad ops.grad ops.value_and_grad",
    "autodiff/test_jacobian.py": "ops.jacfwd ops.jacrev ops.jvp ops.vjp",
    "autodiff/test_vmap.py": "ops.vmap",
    "frontend/control/test_tensors.py": "ForiLoop Scan WhileLoop",
    "frontend/test_tracing.py": "nn.Cell",
    "library/test_pointwise.py": "nn.get_activation nn.RReLU ops.rrelu ops.gumbel_softmax",
    "library/test_shapes.py": "Tensor.is_contiguous",
    "nn/test_base_cells.py": "nn.LearningRateSchedule nn.WithEvalCell",
    "nn/test_container.py": "nn.CellList nn.SequentialCell",
    "nn/test_layers.py": "nn.MultiheadAttention",
    "nn/test_optim.py": """
        nn.Optimizer nn.AdaMax nn.Adadelta nn.Adagrad nn.Adam nn.AdamWeightDecay nn.FTRL nn.Lamb nn.Momentum nn.RMSProp
        nn.SGD nn.TrainOneStepCell nn.WithLossCell nn.CosineDecayLR nn.ExponentialDecayLR nn.InverseDecayLR
        nn.NaturalExpDecayLR nn.PolynomialDecayLR nn.WarmUpLR nn.cosine_decay_lr nn.exponential_decay_lr
        nn.inverse_decay_lr nn.natural_exp_decay_lr nn.piecewise_constant_lr nn.polynomial_decay_lr nn.warmup_lr
        Partial ops.partial ops.HyperMap ops.Map ops.MultitypeFuncGraph ops.constexpr
    """,
    "test_mindspore_programs.py": """
        Print ops.print_ ops.is_tensor ops.is_floating_point ops.isconstant ops.make_tuple ops.tuple_len ops.shape_mul
        ops.scalar_cast Tensor.type_as Tensor.copy_ Tensor.fill_ Tensor.zero_
    """,
    "nn/test_weighted_layers.py": """
        nn.Dense nn.Conv1d nn.Conv2d nn.Conv3d nn.Conv1dTranspose nn.Conv2dTranspose nn.Conv3dTranspose
    """,
}
