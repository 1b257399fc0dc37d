#!/usr/bin/env python3
"""Times scientific programs under `jit`, beside NumPy, Numba and JAX. See docs/loops.md."""

import sys

from benchmarks.programs.timing import main

if __name__ == "__main__":
    sys.exit(main())
