"""Measurements beside the fastest peers. Run them with `make benchmarks`."""
