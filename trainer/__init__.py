"""Trains model bundles offline."""
