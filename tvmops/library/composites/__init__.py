"""The big ops, each a `prims.Composite` with its decomposition. Their arguments are already checked."""
