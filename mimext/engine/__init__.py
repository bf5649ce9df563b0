"""The chained-equations sampler and its set-up, on arrays."""
