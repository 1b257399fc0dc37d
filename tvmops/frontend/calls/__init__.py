"""Runs a function from a prepared plan, where that gives what its Python would."""
