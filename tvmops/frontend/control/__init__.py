"""Compiles Python's own loops and branches.

A traced function runs as a copy whose `for`, `while` and `if` ask a driver what to do. Mostly the answer is what Python
would do. Where it pays, the driver *speculates*: it runs a body on placeholders, or both arms, takes back what those
did, and records one node for all of it. Whatever such a node cannot express ends the speculation, and Python goes on.

| Module | Job |
|---|---|
| `sources`, `exits`, `liveness`, `syntax` | rewrite a function's syntax tree |
| `sites` | what the rewritten code calls |
| `flow`, `state` | one trace's speculations, and the variables that they change |
| `values`, `aliases`, `identities` | what can be carried, and which arrays may turn out to be one |
| `loops`, `recording`, `branches` | the drivers |
| `sequences`, `special_calls` | `range`, `zip`, `min`, `math.sqrt` and others, on numbers that only the plan knows |
"""
