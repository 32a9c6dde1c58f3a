"""The walk over a function's syntax.

It evaluates what is known at compile time as Python would. Whatever involves a run-time value goes
to `iron._language`, which calls a builder.
"""
