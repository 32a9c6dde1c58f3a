"""Tunes kernels and ops: first the kernels, at every shape that they may get, and then the ops."""

import dataclasses
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..._core.annotations import In, setting_of
from ..._core.definition import Definition
from ..._core.errors import ArgumentError, DeviceError
from ..._ir.operations import Operation
from ..._jit.case import label
from ..._jit.tuning import spelt, table_name, traits_of
from .file import text_of
from .journal import Journal
from .lookup import mismatch, serving_tables, tuning_of
from .problems import Problem
from .search import Search
from .selection import Tree, fewest
from .space import Space, choices_for
from .table import Box, Config, Measured, Shape, Table, Tuned
from .trials import DeviceTrials, KernelTrials, OpTrials, Rejection, Rig

_EXPLORING_SHARE = 0.75
"""Of a kernel's time. The rest is for the finalists."""
_OPS_SHARE = 0.1
_WORTH_TUNING = 5.0
"""An op's tuning that is this many times slower than another is past what its kernels can gain."""
_WORTH_RETUNING = 1.3
"""The same, among shapes at which they have been tuned."""


@dataclass(frozen=True)
class Options:
    budget: float
    tolerance: float
    choices: Collection[str] | None = None
    """The fields of the schedule to vary, if not all."""
    exhaustive: bool = False
    resume: bool = False
    replace: bool = False
    """Whether to forget the shapes of earlier tables."""


@dataclass(frozen=True)
class Row:
    shape: Shape
    config: Config
    seconds: float
    best: float
    default: float | None
    previous: float | None
    """The time of what the old table gave this shape."""


@dataclass(frozen=True)
class Outcome:
    kernel: Definition
    table: Table
    rows: Sequence[Row]
    valid: int
    rejected: dict[Config, Rejection]
    resumed: int
    seconds: float


@dataclass
class _Group:
    """The calls of one kernel or op at one setting of its constants."""

    serving: Sequence[Table]
    """What its calls got before this run, in order. They may be tables for other constants."""
    problems: dict[tuple[int, ...], Problem] = field(default_factory=dict)
    old: Table | None = None
    """The table that its shapes are added to."""
    depth: int = 0
    screened: int = 0

    @property
    def kernel(self) -> Definition:
        return next(iter(self.problems.values())).kernel._definition

    @property
    def weight(self) -> float:
        tunings = math.prod(map(len, self.kernel.tunes.values()))
        return math.sqrt(len(self.problems) + 8) * math.log2(tunings + 1)


class Tuner:
    def __init__(
        self,
        rig: Rig,
        family: str,
        tier: str,
        options: Options,
        stored: Callable[[Definition], Iterable[Table]],
        report: Callable[[str], object],
    ) -> None:
        """`stored` gives the tables to build on, and `report` is told what is going on."""
        self._rig, self._family, self._tier, self._options = rig, family, tier, options
        self._stored, self._report = stored, report
        self._fresh: list[Table] = []
        self._groups: dict[tuple[object, ...], _Group] = {}

    def run(self, problems: Iterable[Problem], finished: Callable[[Outcome], object]) -> None:
        end = time.monotonic() + self._options.budget
        for problem in problems:
            self._add(problem, 0)
        if not self._groups:
            raise ArgumentError("there is nothing to tune: every shape is empty")
        while ops := [g for g in self._ops() if g.screened < len(g.problems)]:
            self._add_callees(ops[-1])

        kernels = sorted(
            (group for group in self._groups.values() if not group.kernel.is_op),
            key=lambda group: group.weight,  # What a small search leaves goes to the large ones.
        )
        spare = self._options.budget * _OPS_SHARE if self._ops() and end < math.inf else 0.0
        for place, group in enumerate(kernels):
            share = group.weight / sum(later.weight for later in kernels[place:])
            seconds = max(end - spare - time.monotonic(), 0.0) * share
            finished(self._tune_kernel(group, seconds))
        for group in self._ops():
            if math.prod(map(len, group.kernel.tunes.values())) > 1:
                finished(self._tune_op(group, end))

    def _ops(self) -> list[_Group]:
        """Callees come before their callers."""
        return sorted((g for g in self._groups.values() if g.kernel.is_op), key=lambda g: -g.depth)

    def _add(self, problem: Problem, depth: int) -> None:
        if not all(problem.shape.values()) or not problem.kernel._definition.tuned_as:
            return
        kernel = problem.kernel._definition
        key = (kernel.source, table_name(kernel), *spelt(problem.constants).items())
        if (group := self._groups.get(key)) is None:
            tables = serving_tables(kernel, problem.constants, self._rig.target, self._rig.tunings)
            serving = [table for table in tables if table.tier == self._tier]
            group = self._groups[key] = _Group(serving, old=self._old_table(problem, serving))
        group.problems.setdefault(tuple(problem.shape.values()), problem)
        group.depth = max(group.depth, depth)

    def _add_callees(self, group: _Group) -> None:
        problems = list(group.problems.values())[group.screened :]
        group.screened = len(group.problems)
        self._report(f"{group.kernel.name}: finding the shapes of its kernels")
        trials = OpTrials(self._rig, problems)
        search = self._search(trials)
        search.sweep(trials.configs)
        for shape, times in enumerate(search.times):
            is_known = any(table.surrounds(search.shapes[shape]) for table in group.serving)
            worth = _WORTH_RETUNING if is_known else _WORTH_TUNING
            for config in search.ranked(shape):
                if times[config] <= min(times.values()) * worth:
                    for callee in trials.steps(config, shape).problems():
                        self._add(callee, group.depth + 1)

    def _tune_op(self, group: _Group, deadline: float) -> Outcome:
        start, problems = time.monotonic(), list(group.problems.values())
        self._report(f"{problems[0].kernel._name}: timing the whole op")
        trials = OpTrials(self._rig, problems)
        search = self._search(trials)
        search.sweep(trials.configs)
        return self._conclude(trials, search, group.old, group.serving, start, deadline)

    def _tune_kernel(self, group: _Group, seconds: float) -> Outcome:
        start, options, problems = time.monotonic(), self._options, list(group.problems.values())
        self._report(name := problems[0].kernel._name)
        trials = KernelTrials(self._rig, problems)
        search = self._search(trials)
        journal = Journal(trials, search, self._rig.target)
        resumed = journal.restore() if options.resume else 0

        def on_round() -> None:
            journal.save()
            self._report(f"{name}: {len(trials.built)} timed, {len(trials.rejected)} set aside")

        search.on_round = on_round
        space, old = self._space(trials), group.old
        before = [*group.serving, *filter(None, [old])]
        tuned = (each.config for table in before for each in table.variants)
        seeds = [*dict.fromkeys([*trials.ranked_by_model(), *tuned])]
        seeds = [config for config in seeds if tuning_of(group.kernel, config) is not None]
        search.sweep([trials.default])
        trials.prepare(seeds, math.inf)
        search.sweep(seeds)  # Or a short budget could leave calls slower than they were.
        if options.exhaustive:
            search.sweep(list(space.everything()), start + seconds * _EXPLORING_SHARE)
        else:
            search.explore(space, self._finds_nearby(trials), start + seconds * _EXPLORING_SHARE)
        outcome = self._conclude(trials, search, old, before, start, start + seconds, resumed)
        journal.save()
        return outcome

    def _finds_nearby(self, trials: KernelTrials) -> list[Config]:
        """What this run has kept for the kernel's other constants."""
        kernel, alignment = trials.kernel._definition, trials.default.any_alignment
        return [
            dataclasses.replace(tuned.config, any_alignment=alignment)
            for table in self._fresh
            for tuned in table.variants
            if table.kernel == table_name(kernel) and tuning_of(kernel, tuned.config) is not None
        ]

    def _search(self, trials: DeviceTrials) -> Search:
        shapes = [problem.shape for problem in trials.problems]
        return Search(shapes, trials, time.monotonic, 2 * self._rig.jobs)

    def _space(self, trials: KernelTrials) -> Space:
        kernel, wanted = trials.kernel._definition, self._options.choices
        choices = choices_for(
            has_dot=_has_dot(trials.instance.candidate(0)),
            has_tiles=kernel.threads is None,
            grid_axes=sum(extent != "1" for extent in trials.variant["grid"]),
        )
        tunes = {name: tuple(map(setting_of, values)) for name, values in kernel.tunes.items()}
        varied = [name for name in choices if wanted is None or name in wanted]
        return Space(tunes, trials.default, varied, trials.variant["tier"])

    def _blank_table(self, problem: Problem) -> Table:
        name, constants = table_name(problem.kernel._definition), spelt(problem.constants)
        formats = traits_of(problem.constants)
        return Table(name, self._family, self._tier, constants, [], formats=formats)

    def _old_table(self, problem: Problem, serving: Sequence[Table]) -> Table | None:
        """The one to add shapes to. A new table takes on those of one that it hides in its file."""
        if self._options.replace:
            return None
        kernel, key = problem.kernel._definition, self._blank_table(problem).key
        stored = [table for table in self._stored(kernel) if not mismatch(table, kernel)]
        own = [table for table in stored if table.key == key]
        for table in own + [table for table in serving[:1] if table in stored]:
            if table.variants and not table.measured:
                fault = "was written by hand, with no timings to add to"
            elif any(tuning_of(kernel, tuned.config) is None for tuned in table.variants):
                fault = "has Tune values that this export lacks"
            else:
                return table
            if own:
                raise ArgumentError(
                    f"the table of {table.kernel} {fault}, so its shapes would be lost; "
                    "add --replace, or name another file with -o"
                )
        return None

    def _conclude(
        self,
        trials: DeviceTrials,
        search: Search,
        old: Table | None,
        serving: Sequence[Table],
        start: float,
        deadline: float,
        resumed: int = 0,
    ) -> Outcome:
        kernel, tolerance = trials.kernel._definition, self._options.tolerance
        written = [t for t in kernel.signature.tensors.values() if not isinstance(t, In)]
        tiled = {name for tensor in written for name in tensor._binds()}
        own = [tolerance] * len(search.shapes)
        while True:
            search.settle((time.monotonic() + deadline) / 2)
            search.fill(fewest(_finite(search, trials), own), deadline)
            search.settle(deadline)
            for place, shape in enumerate(search.shapes if self._options.exhaustive else ()):
                if before := _previous(serving, shape, trials):
                    search.challenge(before, place)
            earlier = _earlier_rows(old, search, trials)
            shapes = [*search.shapes, *(row.shape for row in earlier)]
            times = [*_finite(search, trials), *(row.seconds for row in earlier)]
            # An op's default is a rule on the shape, so it is the surest between timed shapes.
            favourite = trials.default if kernel.is_op else None
            tolerances = [*own, *(row.tolerance for row in earlier)]
            kept = fewest(times, tolerances)
            leaves = Tree(shapes, times, kept, tolerances, tiled, favourite).leaves()
            given = {shape: config for config, _, inside in leaves for shape in inside}
            if all(search.verify(given[shape], shape) for shape in range(len(search.shapes))):
                break

        boxes: dict[Config, list[Box]] = {}
        for config, box, _ in leaves:
            boxes.setdefault(config, []).append(box)
        variants = [Tuned(config, trials.built[config].tier, boxes[config]) for config in boxes]
        measured = [
            Measured(shape, _contenders(row, boxes), allowed)
            for shape, row, allowed in zip(shapes, times, tolerances, strict=True)
        ]
        measured.sort(key=lambda row: [*row.shape.values()])
        blank, device = self._blank_table(trials.problems[0]), self._rig.device.info.name
        table = dataclasses.replace(blank, variants=variants, measured=measured, device=device)
        self._fresh.append(table)
        self._rig.tunings.fresh = text_of(self._fresh)
        rows = [
            Row(
                shape,
                given[place],
                row[given[place]],
                min(row.values()),
                row.get(trials.originals.get(untuned := trials.untuned[place], untuned)),
                row.get(before) if (before := _previous(serving, shape, trials)) else None,
            )
            for place, (shape, row) in enumerate(zip(search.shapes, times, strict=False))
        ]
        valid = len({config for row in times[: len(rows)] for config in row})
        return Outcome(
            kernel, table, rows, valid, trials.rejected, resumed, time.monotonic() - start
        )


def _finite(search: Search, trials: DeviceTrials) -> list[dict[Config, float]]:
    rows = [{c: times[c] for c in search.ranked(i)} for i, times in enumerate(search.times)]
    for shape, row in zip(search.shapes, rows, strict=True):
        if not row:
            raise DeviceError(f"nothing ran {trials.kernel._name} at {label(shape)}")
    return rows


def _contenders(times: Mapping[Config, float], kept: Iterable[Config]) -> dict[Config, float]:
    limit = 2 * min(times.values())
    return {config: times[config] for config in kept if times.get(config, math.inf) < limit}


def _previous(serving: Sequence[Table], shape: Shape, trials: DeviceTrials) -> Config | None:
    config = next(filter(None, (table.config_for(shape) for table in serving)), None)
    return trials.originals.get(config, config) if config else None


def _earlier_rows(old: Table | None, search: Search, trials: DeviceTrials) -> list[Measured]:
    """The shapes that only the old table has, with those of its variants that still build."""
    rows, names = [], list(search.shapes[0])
    for row in old.measured if old else ():
        times = {trials.originals.get(c, c): seconds for c, seconds in row.seconds.items()}
        times = {
            c: seconds for c, seconds in times.items() if c in trials.built and trials.is_valid(c)
        }
        is_shape = row.shape.keys() == set(names) and all(size > 0 for size in row.shape.values())
        if times and is_shape and row.shape not in search.shapes:
            rows.append(Measured({name: row.shape[name] for name in names}, times, row.tolerance))
    return rows


def _has_dot(op: Operation) -> bool:
    inner = (each for block in op.regions for each in block.operations)
    return op.name == "iron.dot" or any(map(_has_dot, inner))
