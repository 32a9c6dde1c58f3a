"""Seeded random kernels, which a device must run exactly as the interpreter does.

Every float holds a whole number, and the generator tracks a bound on each value so that no
arithmetic rounds. The order of a sum is then of no account, and results must be equal.
"""
