"""Training and measuring the acoustic model."""
