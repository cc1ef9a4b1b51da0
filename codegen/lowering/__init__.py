"""Turn a model's graph into a computation."""
