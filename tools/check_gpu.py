#!/usr/bin/env python3
"""Checks every GPU schedule against the CPU and prints the benchmark, within ten minutes. See docs/cuda.md."""

import sys

from benchmarks.card import main

if __name__ == "__main__":
    sys.exit(main())
