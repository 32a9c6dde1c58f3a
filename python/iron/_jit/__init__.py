"""Kernels and ops as Python calls them: binding arguments, compiling, caching and exports."""
