"""The `iron` command, and what it runs: the tuner, benchmarks, inspection and test cases."""
