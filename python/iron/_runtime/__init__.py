"""Devices, arrays, bundles and launches: the C runtime, as Python sees it."""
