"""Follows the Python values that a trace reads, to tell when it has gone stale."""
