"""Tuning files, and their use by builds and calls. `_tuner` is what writes them."""
