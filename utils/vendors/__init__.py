"""Compiles the library with Mesa's drivers, on GPUs that are not there."""
