"""Norms, softmax, rope, reductions and elementwise entries."""
