"""Attention, and writing to its cache."""
