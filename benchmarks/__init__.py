"""Times mimext beside live R and its Python peers. Run `python -m benchmarks --help`."""
