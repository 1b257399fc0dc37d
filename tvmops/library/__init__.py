"""Ops by family, each a short function over primitives with MindSpore's arguments and type rules.

The frontend checks arguments against the annotations (see `frontend.coercion`), and adds the op's name and the user's
line to any error, so a message here only gives the values and the cure.
"""
