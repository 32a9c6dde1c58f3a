"""Bounds each i32 of a traced kernel, and has the host refuse calls in which one could wrap."""
