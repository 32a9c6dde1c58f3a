"""Times a peer, as `iron._runtime.timing` does Iron."""

import statistics
import time
from collections.abc import Callable

SUBMISSIONS = 5
_SUBMISSION_SECONDS = 0.03
_LAUNCHES = (20, 600)


def launch_count(seconds: float, copies: int) -> int:
    """For a submission, given about how long one takes. Each copy of the weights gets a turn."""
    fewest, most = _LAUNCHES
    count = min(max(int(_SUBMISSION_SECONDS / max(seconds, 1e-9)), fewest), most)
    return -(-count // copies) * copies


def median_seconds(submit: Callable[[], float], warm_up: float) -> float:
    warm_at = time.perf_counter() + warm_up
    submit()
    while time.perf_counter() < warm_at:
        submit()
    return statistics.median(submit() for _ in range(SUBMISSIONS))
