"""Benchmarks. Run one from the repository's root: `python3 -m bench.trace`."""
