#!/usr/bin/env python3
"""Times torch.compile with our back end and the default one: cold first calls, and calls between torch's own ops."""

import sys

from benchmarks.torch_door import main

if __name__ == "__main__":
    sys.exit(main())
