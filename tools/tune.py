#!/usr/bin/env python3
"""Tunes a model's kernels for this machine. See docs/tuning.md, or run with --help."""

import sys

from tvmops.tuning.command import main

if __name__ == "__main__":
    sys.exit(main())
