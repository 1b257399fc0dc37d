"""Ops by family, each a short function over primitives. They belong to no interface: a door spells them for its users.

- Operands have one dtype, and nothing is promoted. Beside a tensor, a number takes that tensor's dtype.
- A float op takes only floats. It computes halves in float32, and rounds once.
- Sizes, paddings and the dtype of a new tensor are explicit. Channels come first.
- One `axis` may count from the end. Several `axes` come as `checks.axes_in` gives them, and none means none.
- A reduction keeps its axes, with size 1. Positions and counts are int64, and follow the values that they belong to.

The front end adds the op's name and the user's line to any error, so a message here gives only the values and the cure.
"""
