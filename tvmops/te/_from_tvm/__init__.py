"""Makes ops from `tvm.te` computes: `reader` turns TVM's objects into `terms`, and `translation` those into nodes."""
