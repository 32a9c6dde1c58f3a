"""What `iron tune` prints."""

import math
import time
from collections import Counter
from pathlib import Path
from typing import Any, Self

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from ..._jit.case import label
from ..tuner.file import config_json, table_json
from ..tuner.trials import DUPLICATE, FAILED, WRONG
from ..tuner.tuner import Outcome
from .tables import SafeConsole

_MAX_FAILURES_SHOWN = 3


class Progress:
    """A status line on the error stream, if that is a terminal."""

    def __init__(self, budget: float) -> None:
        self._errors = SafeConsole(stderr=True)
        self._status = self._errors.status("")
        self._start, self._budget = time.monotonic(), budget

    def __enter__(self) -> Self:
        if self._errors.is_terminal:
            self._status.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._status.stop()

    def update(self, text: str) -> None:
        limit = f" of {self._budget:g}" if self._budget < math.inf else ""
        self._status.update(Text(f"{time.monotonic() - self._start:.0f}{limit} s  {text}"))

    def warn(self, text: str) -> None:
        self._errors.print(Text(f"warning: {text}"), soft_wrap=True)

    def show(self, result: RenderableType) -> None:
        self._status.stop()
        console = SafeConsole()
        console.print(result, width=None if console.is_terminal else 200, crop=False)
        self.__enter__()


def summary(outcome: Outcome, path: Path | None) -> RenderableType:
    table = outcome.table
    numbers = {tuned.config: str(number) for number, tuned in enumerate(table.variants)}
    has_previous = any(row.previous for row in outcome.rows)
    times = ["default µs", *["previous µs"] * has_previous, "best µs", "kept µs", "variant"]
    shapes = Table("shape", *(Column(name, justify="right") for name in times), box=None)
    for row in outcome.rows:
        seconds = row.default, *[row.previous] * has_previous, row.best, row.seconds
        cells = ("-" if each is None else f"{each * 1e6:,.1f}" for each in seconds)
        shapes.add_row(Text(label(row.shape)), *cells, numbers[row.config])
    variants = Table("variant", "tier", "settings", box=None)
    for tuned in table.variants:
        variants.add_row(numbers[tuned.config], tuned.tier or "-", Text(str(tuned.config)))

    kinds = Counter(why.kind for why in outcome.rejected.values())
    counts = ", ".join([f"{outcome.valid} valid", *(f"{n} {kind}" for kind, n in kinds.items())])
    resumed = f", after {outcome.resumed} earlier timings" if outcome.resumed else ""
    notes = [f"candidates: {counts}; {outcome.seconds:.1f} s{resumed}"]
    for kind, limit in ((WRONG, None), (FAILED, _MAX_FAILURES_SHOWN)):
        faults = [(c, why.reason) for c, why in outcome.rejected.items() if why.kind == kind]
        notes += [f"{kind}: {config}: {reason}" for config, reason in faults[:limit]]
    notes += [f"wrote {path}"] if path else []
    title = f"{table.kernel}({label(table.constants)}) on {table.family}, up to {table.tier}"
    return Group(Text(title, "bold"), shapes, variants, *map(Text, notes), "")


def as_json(outcome: Outcome, path: Path | None) -> dict[str, Any]:
    fields = table_json(outcome.table)
    del fields["measured"]
    numbers = {tuned.config: number for number, tuned in enumerate(outcome.table.variants)}
    return fields | {
        "file": path and str(path),
        "seconds": outcome.seconds,
        "valid_candidates": outcome.valid,
        "resumed_timings": outcome.resumed,
        "shapes": [
            {
                "shape": row.shape,
                "variant": numbers[row.config],
                "seconds": row.seconds,
                "best_seconds": row.best,
                "default_seconds": row.default,
                "previous_seconds": row.previous,
            }
            for row in outcome.rows
        ],
        "rejected": [
            config_json(config) | {"kind": why.kind, "reason": why.reason}
            for config, why in outcome.rejected.items()
            if why.kind != DUPLICATE
        ],
    }
