"""Kernels as TVM's tensor expressions: with TVM's own arithmetic for users, and with ours for the TE route."""
