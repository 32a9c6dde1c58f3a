"""Times an entry as it runs in a steady stream of work."""

import math
import statistics
import time
from dataclasses import dataclass

from ._launch import Arguments, Batch, BoundCall, Bundle, Variant

_SUBMISSION_SECONDS = 0.05
"""Long enough to hide the start of a submission, and far below a display's watchdog."""
_MAX_LAUNCHES = 1000


@dataclass(frozen=True)
class Timing:
    seconds: float
    """The time of one launch, in the median submission."""
    launches: int
    """How many launches each submission held."""
    variant: Variant


def measure(
    bundle: Bundle, entry: str, arguments: Arguments, *, warm_up: float = 0.5, submissions: int = 9
) -> Timing:
    """Launches the call many times over. Only device arrays among the outputs get the results.

    The launches write the same outputs, so the runtime puts a barrier between them. An idle GPU's
    clock is several times slower, so they first run for `warm_up` seconds, with no pause after.
    """
    call = BoundCall(bundle, entry, arguments)
    variant = call.select()
    batch = Batch(call.device)
    batch.add(call)
    batch.run()  # Some drivers compile at the first submission.

    launches = 1
    warm_at = time.perf_counter() + warm_up
    while True:
        # Launches get quicker as the clock rises, so the batch keeps growing.
        seconds = max(_run(batch) / launches, 1e-9)
        while launches < min(_SUBMISSION_SECONDS // seconds, _MAX_LAUNCHES):
            batch.add(call)
            launches += 1
        if time.perf_counter() >= warm_at:
            break
    median = statistics.median(_run(batch) for _ in range(submissions))
    return Timing(median / launches, launches, variant)


def _run(batch: Batch) -> float:
    """GPU seconds, or wall-clock seconds on a device without timestamps."""
    start = time.perf_counter()
    seconds = batch.run()
    return time.perf_counter() - start if math.isnan(seconds) else seconds
