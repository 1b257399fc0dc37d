#!/usr/bin/env python3
"""Times tvmops on a GPU beside PyTorch and JAX. See docs/cuda.md, or run with --help."""

import sys

from benchmarks.gpu import main

if __name__ == "__main__":
    sys.exit(main())
