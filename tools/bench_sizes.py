#!/usr/bin/env python3
"""Times what a length that has not been seen costs a transformer, through each door. See docs/sizes.md."""

from benchmarks.lengths import main

if __name__ == "__main__":
    main()
