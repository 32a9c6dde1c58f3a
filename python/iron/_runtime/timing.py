"""Times an entry as it runs in a steady stream of work."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .launch import Arguments, Batch, BoundCall, Bundle, Variant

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
    spread: float = 0.0
    """The interquartile range of the submissions, as a share of the median."""


def measure(
    bundle: Bundle,
    entry: str,
    arguments: Arguments,
    *,
    warm_up: float = 0.5,
    submissions: int = 9,
    submission_seconds: float = _SUBMISSION_SECONDS,
    rotation: Sequence[Arguments] = (),
) -> Timing:
    """Launches the call many times over. Only device arrays among the outputs get the results.

    The launches write the same outputs, so the runtime puts a barrier between them. An idle GPU's
    clock is several times slower, so they first run for `warm_up` seconds, with no pause after.
    The launches take turns with each of `rotation`, which replaces some of the arguments.
    """
    first = BoundCall(bundle, entry, arguments)
    calls = [first, *(BoundCall(bundle, entry, {**arguments, **first.made, **r}) for r in rotation)]
    variant = first.select()
    batch = Batch(first.device)
    for call in calls:
        batch.add(call)
    batch.run()  # Some drivers compile at the first submission.

    launches = len(calls)
    warm_at = time.perf_counter() + warm_up
    while True:
        # Launches get quicker as the clock rises, so the batch keeps growing.
        seconds = max(seconds_of(batch) / launches, 1e-9)
        while launches < min(submission_seconds // seconds, _MAX_LAUNCHES):
            for call in calls:
                batch.add(call)
            launches += len(calls)
        if time.perf_counter() >= warm_at:
            break
    low, median, high = np.percentile([seconds_of(batch) for _ in range(submissions)], [25, 50, 75])
    return Timing(float(median / launches), launches, variant, float((high - low) / (median or 1)))


def seconds_of(batch: Batch) -> float:
    """GPU seconds, or wall-clock seconds on a device without timestamps."""
    start = time.perf_counter()
    seconds = batch.run()
    return time.perf_counter() - start if math.isnan(seconds) else seconds
