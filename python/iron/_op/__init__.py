"""`@iron.op`: host-side recipes that are compiled into the manifest.

An op's source is walked once for each path through its branches (`walk`, `paths`), on sizes that
are expressions (`sizes`) and tensors that are views (`views`). Each call that it makes is a step
(`steps`). `linker` writes the paths as variants, beside the kernels that they call.
"""
