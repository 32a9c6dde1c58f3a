"""Runs kernels on NumPy, as real Python frames, with no device.

A kernel is traced first, as for the compiler. That finds the same errors, and tells the type of
every expression (`outline`). Python then runs a copy of each function whose expressions are given
those types (`rewrite`, `activation`), over a builder that works on arrays (`numpy_builder`).
"""
