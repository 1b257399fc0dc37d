"""Records the ops that Python applies to tensors."""
