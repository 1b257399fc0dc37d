#!/usr/bin/env python3
"""Times tvmops beside NumPy, PyTorch and JAX. See docs/performance.md, or run with --help."""

import sys

from benchmarks.command import main

if __name__ == "__main__":
    sys.exit(main())
