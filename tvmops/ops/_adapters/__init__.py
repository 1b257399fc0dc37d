"""Functions on nodes with MindSpore's arguments, defaults and dtypes, a file for each family.

Most turn their arguments into canonical ones and call the library. The others are ops that only MindSpore has, such as
its gradient primitives and its optimisers' updates. Their names and parameters are part of the stored model format.
"""
