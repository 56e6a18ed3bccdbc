"""`trainer cv`, `ablate` and `cross`: how models are tested, and how the results are told."""
