"""Runs random kernels on a device and on the interpreter, and prints those on which they differ.

It uses whichever `iron` this Python imports, so it can test an installed wheel.
"""

import argparse
import ast
import collections
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent / "test" / "python" / "support"

LANES = {
    "plain": {"IRON_TIER": "plain"},
    "subgroup": {"IRON_TIER": "subgroup"},
    "coopmat": {"IRON_TIER": "coopmat"},
    "floor": {"IRON_TIER": "plain", "IRON_PROFILE": "floor"},
    # Only lavapipe heeds the rest.
    "subgroup-4": {"IRON_TIER": "subgroup", "LP_NATIVE_VECTOR_WIDTH": "128"},
    "subgroup-16": {"IRON_TIER": "subgroup", "LP_NATIVE_VECTOR_WIDTH": "512"},
    "plain-unrolled": {"IRON_TIER": "plain", "IRON_DEBUG_UNROLL": "1"},
    "coopmat2": {"IRON_TIER": "coopmat2"},
    "coopmat-unrolled": {"IRON_TIER": "coopmat", "IRON_DEBUG_UNROLL": "1"},
}
SEEDS_A_WORKER = 25
"""A fresh process now and then keeps pipelines from piling up."""


@dataclass(frozen=True)
class Outcome:
    source: str
    kind: str
    """Empty for agreement; else mismatch, error, crash, hang, or interpreter if that refused."""
    detail: str
    tier: str = ""

    @property
    def symptom(self) -> tuple[str, str]:
        """What stays the same as a failing kernel shrinks."""
        message = self.detail.partition("\n")[0].rpartition("error: ")[2]
        return self.kind, re.sub(r"\W|\d", "", message)[:30] if self.kind == "error" else ""


class Worker:
    """A process that runs kernels on one lane, and is started again if it dies."""

    def __init__(self, lane: str, timeout: float) -> None:
        self._timeout = timeout
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._process: subprocess.Popen[str] | None = None
        self._environment = {
            "IRON_VALIDATE": "1",
            "LP_NATIVE_VECTOR_WIDTH": "256",
            **os.environ,
            **LANES[lane],
            "IRON_INTERPRET": "0",
            "IRON_CACHE_DIR": self._folder.name,
            "PYTHONPATH": os.pathsep.join(filter(None, [str(TESTS), os.environ.get("PYTHONPATH")])),
        }

    def run(self, **request: object) -> Outcome:
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        start, timer = time.monotonic(), threading.Timer(self._timeout, process.kill)
        timer.start()
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(request), file=process.stdin, flush=True)
        source, answer = process.stdout.readline(), process.stdout.readline()
        has_hung = time.monotonic() - start >= self._timeout
        timer.cancel()
        if answer:
            outcome = Outcome(json.loads(source), **json.loads(answer))
            if outcome.kind == "error":
                self._stop()  # The device may be lost.
            return outcome
        self._stop()
        log = self._log.read_text(errors="replace")[-3000:]
        if not source:
            raise SystemExit(f"the worker could not start on a kernel:\n{log}")
        status = f"no answer in {self._timeout} s" if has_hung else f"status {process.returncode}"
        return Outcome(json.loads(source), "hang" if has_hung else "crash", f"{status}\n{log}")

    def close(self) -> None:
        self._stop()
        self._folder.cleanup()

    def _start(self) -> subprocess.Popen[str]:
        command = [sys.executable, "-X", "faulthandler", "-m", "random_kernels", self._folder.name]
        with self._log.open("w") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=log, env=self._environment, text=True
            )

    def _stop(self) -> None:
        if self._process:
            with contextlib.suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None


def simplifications(source: str) -> Iterator[str]:
    """The kernel less one statement, or with a loop or a branch replaced by its body."""
    tree = ast.parse(source)
    blocks = [
        block
        for node in ast.walk(tree.body[-1])
        for block in (getattr(node, "body", None), getattr(node, "orelse", None))
        if isinstance(block, list)
    ]
    for block in blocks:
        whole = list(block)
        for index, statement in reversed(list(enumerate(whole))):
            # Without the step of its counter, a while loop would not end.
            if isinstance(statement, ast.Pass | ast.AugAssign):
                continue
            for rest in ([], *([statement.body] if hasattr(statement, "body") else [])):
                block[:] = [*whole[:index], *rest, *whole[index + 1 :]] or [ast.Pass()]
                yield ast.unparse(tree) + "\n"
        block[:] = whole


def shrunk(worker: Worker, failure: Outcome) -> Outcome:
    for source in simplifications(failure.source):
        if (outcome := worker.run(source=source)).symptom == failure.symptom:
            return shrunk(worker, outcome)
    return failure


def seed_range(text: str) -> range:
    first, colon, end = text.partition(":")
    seeds = range(int(first), int(end) if colon else int(first) + 1)
    if not seeds or seeds.start < 0:
        raise ValueError(text)
    return seeds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--seeds", type=seed_range, metavar="A:B", help="from A to before B, or one")
    what.add_argument("--file", type=Path, help="a printed kernel, to run on each lane")
    parser.add_argument(
        "--lanes",
        nargs="+",
        choices=LANES,
        default=list(LANES)[:4],
        help="each seed runs on one, in rotation (default: the first four)",
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many run at once")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one kernel")
    parser.add_argument("--shrink", action="store_true", help="cut failures down before printing")
    options = parser.parse_args()
    if options.jobs < 1 or not options.timeout > 0:
        parser.error("--jobs and --timeout must be above 0")
    if options.file and not options.file.is_file():
        parser.error(f"{options.file} is not a file")
    return options


def main() -> int:
    options = parse_arguments()
    batches: list[tuple[str, list[dict[str, object]]]] = []
    for place, lane in enumerate(options.lanes):
        if options.file:
            batches.append((lane, [{"source": options.file.read_text()}]))
            continue
        seeds = [seed for seed in options.seeds if seed % len(options.lanes) == place]
        for start in range(0, len(seeds), SEEDS_A_WORKER):
            batches.append((lane, [{"seed": seed} for seed in seeds[start:][:SEEDS_A_WORKER]]))

    def run_batch(lane: str, requests: list[dict[str, object]]) -> list[Outcome]:
        outcomes = []
        with contextlib.closing(Worker(lane, options.timeout)) as worker:
            for request in requests:
                outcomes.append(outcome := worker.run(**request))
                if not outcome.kind:
                    continue
                if options.shrink and outcome.kind not in ("interpreter", "hang"):
                    outcome = shrunk(worker, outcome)
                name = options.file or f"seed {request['seed']}"
                detail = "".join(f"# {line}\n" for line in outcome.detail.splitlines())
                print(
                    f"# ==== {name} on {lane}: {outcome.kind}\n{detail}{outcome.source}", flush=True
                )
        return outcomes

    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda batch: run_batch(*batch), batches)
        outcomes = [outcome for result in results for outcome in result]
    tiers = collections.Counter(outcome.tier for outcome in outcomes if not outcome.kind)
    failures = collections.Counter(outcome.kind for outcome in outcomes if outcome.kind)
    print(f"# {tiers.total()} of {len(outcomes)} agree, on the tiers {dict(tiers)}")
    if failures:
        print(f"# failures: {dict(failures)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
