"""The meaning of the kernel language: types, promotion, broadcasting and their errors.

These are ordinary functions and operators. They reduce each operation to the primitives of the
current `Builder`, and know nothing of MLIR or of Python's syntax.
"""
