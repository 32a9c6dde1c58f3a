"""Reads a saved report, to compare a run with."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

from ..._core.errors import ArgumentError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Baseline:
    device: str
    microseconds: dict[tuple[str, str], float]
    """By kernel and case."""


def read_baseline(path: Path) -> Baseline:
    try:
        report = json.loads(path.read_bytes())
        if (version := report["format_version"]) != FORMAT_VERSION:
            raise ValueError(f"its format_version is {version!r}, not {FORMAT_VERSION}")
        rows = [row for row in report["results"] if "failure" not in row]
        times = {(row["kernel"], row["case"]): float(row["microseconds"]) for row in rows}
        if not all(0 < time < math.inf for time in times.values()):
            raise ValueError("a time in it is not a positive number")
        return Baseline(str(report["device"]), times)
    except OSError as error:
        raise ArgumentError(f"cannot read {path}: {error.strerror}") from None
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ArgumentError(f"{path} is not a baseline from iron bench --save: {reason}") from None
