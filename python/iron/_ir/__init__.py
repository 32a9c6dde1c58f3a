"""The builder that writes the `iron` dialect, and the trace that runs a walk over it."""
