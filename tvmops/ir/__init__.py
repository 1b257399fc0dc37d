"""Plain data that every other layer shares: dtypes, the graph, tensor expressions and kernels."""
