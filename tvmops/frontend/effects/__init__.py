"""One account of what a traced call reads from Python's state, and writes to it.

While a call is traced, the functions that it runs have their bytecode replaced by a copy that reports each load, store
and call to a `Watcher`. An object is *outer* if it existed before the call, and otherwise *local*. What is read from
outer objects becomes a guard, and what is written to them is written again on each call. Whatever is not known to fit
that account makes Python run on every call.

| Module | Job |
|---|---|
| `sites`, `instrument`, `swapping` | make code report what it does |
| `trust` | says which code and which types are understood |
| `guards`, `reads`, `writes` | the account |
| `uses`, `attributes`, `items`, `watcher` | turn each report into entries of the account |
| `escapes`, `rebuilding` | what the call made and left behind: in the first call, and in later ones |
"""
