"""From a Python function to the `iron` dialect, and on to a bundle.

A walk over the function's syntax evaluates what is known at compile time as Python would. Whatever
involves a run-time value goes to `iron._language`, which calls the builder here to emit IR.
"""
