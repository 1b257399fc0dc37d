"""The benchmark behind tools/bench.py. A suite is one module in `suites`."""
