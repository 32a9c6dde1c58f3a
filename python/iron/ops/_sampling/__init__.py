"""Sorting, drawing tokens, and choosing experts."""
