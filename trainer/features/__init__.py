"""The papers' lexicons and feature sets."""
