"""What fails the check, and the table and the JSON that say so."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from iron._jit.case import label
from iron._tools.cli.tables import print_table
from iron._tools.inspect.calls import Json

from .calls import MATRIX_ENTRIES
from .gpus import Figures
from .selection import Choice

MOST_SECONDS = 10

_VARIANT_KEYS = ("constants", "tuning", "schedule", "tier", "target", "estimate")
_HEADERS = ["GPU", "kernel", "tuning", "made for", ">threads", ">width", ">registers", ">spills"]
_HEADERS += [">waves", ">instructions", ">seconds", "faults", "first call"]


@dataclass(frozen=True)
class Result:
    choice: Choice
    figures: Figures | str
    """Or why the driver gave none."""

    def faults(self) -> list[str]:
        if isinstance(figures := self.figures, str):
            return [figures]
        least = self.choice.gpu.least_waves if self.choice.entry in MATRIX_ENTRIES else 0
        found = {
            "spills": figures.spills > 0,
            "private memory": figures.private_bytes > 0 and not figures.spills,
            f"under {least} waves": (figures.waves or 0) < least,
            f"over {MOST_SECONDS} s": figures.seconds > MOST_SECONDS,
        }
        return [fault for fault, holds in found.items() if holds]

    def as_json(self) -> Json:
        choice, variant = self.choice, self.choice.variant
        return {
            "gpu": choice.gpu.name,
            "entry": choice.entry,
            "call": choice.call,
            "kernel": choice.kernel,
            **{key: variant.get(key, {}) for key in _VARIANT_KEYS},
            "threads": variant["workgroup_size"][0],
            **({} if isinstance(self.figures, str) else dataclasses.asdict(self.figures)),
            "faults": self.faults(),
        }


def print_results(results: Sequence[Result]) -> None:
    print_table(_HEADERS, [_cells(result.as_json()) for result in results])


def _cells(row: Json) -> list[str]:
    counts = ("threads", "width", "registers", "spills", "waves", "instructions")
    return [
        row["gpu"],
        row["kernel"],
        label(row["tuning"]),
        f"{row['target']} {row['tier']}",
        *("–" if row.get(name) is None else str(row[name]) for name in counts),
        f"{row['seconds']:.1f}" if "seconds" in row else "–",
        ", ".join(row["faults"]),
        f"{row['entry']} {row['call']}",
    ]
