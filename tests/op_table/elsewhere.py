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
        nn.ASGD nn.AdaFactor nn.LARS nn.LazyAdam nn.ProximalAdagrad nn.Rprop
        Partial ops.partial ops.HyperMap ops.Map ops.MultitypeFuncGraph ops.constexpr
    """,
    "test_mindspore_programs.py": """
        Print ops.print_ ops.is_tensor ops.is_floating_point ops.isconstant ops.make_tuple ops.tuple_len ops.shape_mul
        ops.scalar_cast Tensor.type_as Tensor.copy_ Tensor.fill_ Tensor.zero_
    """,
    "nn/test_weighted_layers.py": """
        nn.Dense nn.Conv1d nn.Conv2d nn.Conv3d nn.Conv1dTranspose nn.Conv2dTranspose nn.Conv3dTranspose
    """,
    "library/test_distributions.py": """
        Bernoulli Cauchy Gamma LogNormalReverse Multinomial MultinomialWithReplacement Poisson RandomCategorical
        RandomChoiceWithMask RandomGamma RandomPoisson RandomShuffle Randperm RandpermV2 StandardLaplace
        Tensor.bernoulli_ Tensor.cauchy Tensor.exponential_ Tensor.log_normal Tensor.multinomial Tensor.normal_
        Tensor.random_categorical Tensor.uniform Tensor.uniform_ TruncatedNormal ops.choice_with_mask ops.gamma
        ops.laplace ops.multinomial ops.multinomial_with_replacement ops.poisson ops.random_categorical ops.random_gamma
        ops.random_poisson ops.randperm ops.shuffle ops.standard_laplace
    """,
    "library/test_sparse.py": """
        Coalesce SparseTensorDenseAdd SparseTensorDenseMatmul SparseToDense Tensor.to_coo Tensor.to_csr
        nn.SparseTensorDenseMatmul nn.SparseToDense ops.coalesce ops.coo2csr ops.coo_add ops.coo_concat
        ops.coo_tensor_get_dense_shape ops.coo_tensor_get_indices ops.coo_tensor_get_values ops.csr2coo ops.csr_add
        ops.csr_div ops.csr_gather ops.csr_mm ops.csr_mul ops.csr_mv ops.csr_reduce_sum ops.csr_softmax
        ops.csr_tensor_get_dense_shape ops.csr_tensor_get_indices ops.csr_tensor_get_indptr ops.csr_tensor_get_values
        ops.csr_to_coo ops.csr_to_dense ops.dense_to_sparse_coo ops.dense_to_sparse_csr ops.make_coo_tensor
        ops.make_csr_tensor ops.make_row_tensor ops.make_row_tensor_inner ops.make_sparse_tensor ops.row_tensor_add
        ops.row_tensor_get_dense_shape ops.row_tensor_get_indices ops.row_tensor_get_values
    """,
    "library/test_plain_python.py": """
        Assert InvertPermutation Tensor.assign_value Tensor.get_bytes Tensor.is_signed Tensor.itemset Tensor.new_empty
        Tensor.resize Tensor.stride Tensor.type Tensor.value TensorToTuple nn.names ops.array_to_scalar
        ops.augassign_add ops.augassign_div ops.augassign_floordiv ops.augassign_mod ops.augassign_mul ops.augassign_sub
        ops.bool_and ops.bool_eq ops.bool_not ops.bool_or ops.dict_getitem ops.dict_setitem ops.hyper_add ops.in_dict
        ops.is_ ops.is_nonzero ops.is_not ops.list_equal ops.list_getitem ops.list_len ops.list_setitem ops.make_dict
        ops.make_list ops.make_range ops.make_slice ops.mixed_precision_cast ops.not_in_dict ops.reduced_shape
        ops.scalar_add ops.scalar_div ops.scalar_eq ops.scalar_floordiv ops.scalar_ge ops.scalar_gt ops.scalar_le
        ops.scalar_log ops.scalar_lt ops.scalar_max ops.scalar_min ops.scalar_mod ops.scalar_mul ops.scalar_ne
        ops.scalar_pow ops.scalar_sub ops.scalar_uadd ops.scalar_usub ops.string_concat ops.string_eq ops.switch
        ops.switch_layer ops.tuple_div ops.tuple_equal ops.tuple_getitem ops.tuple_reversed ops.tuple_setitem
    """,
    "autodiff/test_taylor.py": """
        HookBackward InsertGradientOf nn.ForwardValueAndGrad nn.Jvp nn.ParameterUpdate nn.Vjp nn.WithGradCell
        ops.derivative ops.jet ops.linearize
    """,
    "nn/test_sequences.py": """
        nn.GRU nn.GRUCell nn.LSTM nn.LSTMCell nn.RNN nn.RNNCell nn.Transformer nn.TransformerDecoder
        nn.TransformerDecoderLayer nn.TransformerEncoder nn.TransformerEncoderLayer
    """,
    "train/test_metrics.py": """
        nn.Accuracy nn.BleuScore nn.ConfusionMatrix nn.ConfusionMatrixMetric nn.CosineSimilarity nn.Dice nn.F1 nn.Fbeta
        nn.HausdorffDistance nn.Loss nn.MAE nn.MSE nn.MeanSurfaceDistance nn.Metric nn.OcclusionSensitivity
        nn.Perplexity nn.Precision nn.ROC nn.Recall nn.RootMeanSquareDistance nn.Top1CategoricalAccuracy
        nn.Top5CategoricalAccuracy nn.TopKCategoricalAccuracy nn.auc nn.get_metric_fn nn.get_metrics nn.rearrange_inputs
    """,
    "train/test_amp.py": """
        nn.DynamicLossScaleUpdateCell nn.FixedLossScaleUpdateCell nn.TrainOneStepWithLossScaleCell
    """,
    "train/test_ranks.py": """
        AllGather AllReduce Barrier Broadcast ReduceScatter nn.DistributedGradReducer nn.SyncBatchNorm ops.ReduceOp
    """,
    "nn/test_combined.py": """
        nn.CellDict nn.Conv2dBnAct nn.DenseBnAct nn.EmbeddingLookup nn.Linear nn.TimeDistributed
    """,
}
