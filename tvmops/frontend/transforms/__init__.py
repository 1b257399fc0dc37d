"""Functions of functions: gradients, `vmap` and custom ops."""
