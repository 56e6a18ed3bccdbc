"""The models of both papers, the baselines and the probes. `catalogue` builds them by name."""
