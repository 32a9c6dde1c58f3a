"""Decides what to time where: a local search at each shape, which shares finds with others."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

import numpy as np

from .space import Space
from .table import Config, Shape

_PROBES = 10
"""How many shapes time the first sample."""
_TRIES = 3
"""How many shapes a new config gets in one round, unless it does well."""
_NEIGHBOURS = 6
_MAX_WIDTH = 12
"""Once the best at each shape has no new neighbours, those of the runners-up are tried."""
_CAREFUL_TURNS = 7
_PROMISING = 1.25
_CONTENDING = 1.08
_HOPELESS = 6.0


class Trials(Protocol):
    """What a search needs of a device. Shapes go by their place in the search's list."""

    def prepare(self, configs: Sequence[Config], deadline: float) -> None:
        """Builds those that there is time for."""

    def is_prepared(self, config: Config) -> bool: ...

    def is_valid(self, config: Config) -> bool:
        """False if it did not build, was wrong, or is the same code as another."""

    def time(self, config: Config, shape: int, best: float, precise: bool) -> float:
        """Seconds, or infinity if it cannot run there. `best` is the time to beat."""

    def verify(self, config: Config, shape: int) -> bool: ...


class Search:
    def __init__(
        self, shapes: Sequence[Shape], trials: Trials, clock: Callable[[], float], batch: int
    ) -> None:
        """`batch` is how many configs are worth building at once."""
        self.shapes = shapes
        self.times: list[dict[Config, float]] = [{} for _ in shapes]
        self.on_round: Callable[[], object] = lambda: None
        self._trials, self._clock, self._batch = trials, clock, batch
        self._timed_at: defaultdict[Config, list[int]] = defaultdict(list)
        self._passed: set[tuple[Config, int]] = set()
        self._settled: set[tuple[Config, int]] = set()
        self._best = [math.inf] * len(shapes)

        sizes = np.log2([[1, *(max(size, 1) for size in shape.values())] for shape in shapes])
        self._distance = abs(sizes[:, None] - sizes).sum(axis=2)
        self._is_within = (sizes[:, None] <= sizes).all(axis=2)
        self._near = self._distance.argsort(axis=1, kind="stable")[:, 1 : _NEIGHBOURS + 1].tolist()
        self._ascending: list[int] = sizes.sum(axis=1).argsort(kind="stable").tolist()

    def note(self, config: Config, shape: int, seconds: float) -> None:
        if config not in self.times[shape]:
            self._timed_at[config].append(shape)
        self.times[shape][config] = seconds
        self._best[shape] = min(self.times[shape].values())

    def ranked(self, shape: int) -> list[Config]:
        times = self.times[shape]
        return sorted((c for c in times if times[c] < math.inf), key=times.__getitem__)

    def sweep(self, configs: Sequence[Config], deadline: float = math.inf) -> None:
        """Times each at every shape, but for those where a smaller one shows it to be hopeless."""
        for start in range(0, len(configs), 4 * self._batch):
            some = configs[start : start + 4 * self._batch]
            untimed = [c for c in some if len(self._timed_at[c]) < len(self.shapes)]
            self._trials.prepare(untimed, deadline)
            for shape in self._ascending:
                # The leaders nearby go first, to give the rest a time to beat.
                leaders = {c for near in self._near[shape] for c in self.ranked(near)[:1]}
                for config in sorted(untimed, key=lambda c: c not in leaders):
                    self._try(config, shape, deadline)
            self.on_round()

    def explore(self, space: Space, seeds: Sequence[Config], deadline: float) -> None:
        sample = list(dict.fromkeys([*seeds, *space.sample(max(self._batch, 12))]))
        probes = self._spread_out(range(len(self.shapes)), _PROBES)
        self._race(dict.fromkeys(sample, probes), deadline)
        width = 1
        while width <= _MAX_WIDTH and self._clock() < deadline:
            self._share(deadline)
            if wanted := self._next_round(space, width):
                self._race(wanted, deadline)
            else:
                width += 1
        self._share(deadline)

    def fill(self, configs: Collection[Config], deadline: float) -> None:
        """Times them wherever they might do well."""
        self._trials.prepare(list(configs), math.inf)
        for config in configs:
            known = self._timed_at[config]
            gaps = self._distance[known].min(axis=0) if known else np.zeros(len(self.shapes))
            for shape in gaps.argsort(kind="stable").tolist():
                if config not in self.times[shape] and self._regret_near(config, shape) <= 1.5:
                    self._try(config, shape, deadline)

    def settle(self, deadline: float) -> None:
        """Times the contenders again, in turns, so that neither luck nor drift picks a winner."""
        count, turns = (8, _CAREFUL_TURNS) if len(self.shapes) <= _PROBES else (4, 3)
        self._trials.prepare(
            [*{c: 0 for s in self._ascending for c in self.ranked(s)[:1]}], math.inf
        )
        for shape in self._ascending:
            while self._clock() < deadline:
                limit = self._best[shape] * _CONTENDING
                close = [c for c in self.ranked(shape)[:count] if self.times[shape][c] <= limit]
                if not close or (close[0], shape) in self._settled:
                    break
                self._trials.prepare(close, math.inf)
                self._retime(close, shape, turns)

    def challenge(self, config: Config, shape: int) -> None:
        """Times a config in turns with the best, however far behind it seemed."""
        if config in self.times[shape] and self.times[shape][config] < math.inf:
            rivals = [*dict.fromkeys([self.ranked(shape)[0], config])]
            self._trials.prepare(rivals, math.inf)  # A resumed run has times of unbuilt configs.
            self._retime(rivals, shape, _CAREFUL_TURNS)

    def verify(self, config: Config, shape: int) -> bool:
        self._trials.prepare([config], math.inf)
        if not (is_right := self._trials.is_valid(config) and self._trials.verify(config, shape)):
            self._forget(config)
        return is_right

    def _retime(self, configs: Sequence[Config], shape: int, turns: int) -> None:
        samples: dict[Config, list[float]] = {config: [] for config in configs}
        for config in [*configs] * turns:
            if self._trials.is_valid(config):
                samples[config].append(self._trials.time(config, shape, self._best[shape], True))
        for config, seconds in samples.items():
            if self._trials.is_valid(config):
                self.note(config, shape, statistics.median(seconds))
                self._settled.add((config, shape))
            else:
                self._forget(config)

    def _next_round(self, space: Space, width: int) -> dict[Config, list[int]]:
        """The most wanted neighbours of each shape's leaders, with the shapes to try them at."""
        led: defaultdict[tuple[Config, int], list[int]] = defaultdict(list)
        for shape in range(len(self.shapes)):
            for rank, config in enumerate(self.ranked(shape)[:width], 1):
                led[config, rank].append(shape)
        scores: defaultdict[Config, float] = defaultdict(float)
        places: defaultdict[Config, set[int]] = defaultdict(set)
        for (leader, rank), shapes in led.items():
            others = (
                other
                for shape in shapes[:: len(shapes) // 2 or 1]
                for other in self.ranked(shape)[1:4]
            )
            crosses = {cross: 1.0 for other in others for cross in space.crosses(leader, other)}
            for config, promise in (space.moves(leader) | crosses).items():
                if self._trials.is_valid(config) and (
                    new := [shape for shape in shapes if self._is_open(config, shape)]
                ):
                    scores[config] += promise * math.sqrt(len(new)) / rank
                    places[config].update(new)
        ordered = sorted(scores, key=scores.__getitem__, reverse=True)
        unbuilt = [config for config in ordered if not self._trials.is_prepared(config)]
        waiting = set(unbuilt[self._batch :])
        return {c: self._spread_out(sorted(places[c]), _TRIES) for c in ordered if c not in waiting}

    def _is_open(self, config: Config, shape: int) -> bool:
        if config in self.times[shape] or (config, shape) in self._passed:
            return False
        if len(self._timed_at[config]) >= _TRIES and self._regret_near(config, shape) > _PROMISING:
            self._passed.add((config, shape))
            return False
        return True

    def _race(self, wanted: dict[Config, list[int]], deadline: float) -> None:
        untimed = [c for c, shapes in wanted.items() if any(c not in self.times[s] for s in shapes)]
        # Some time is kept back, since a build is of no use until it is timed.
        self._trials.prepare(untimed, (self._clock() + 3 * deadline) / 4)
        for config in untimed:
            for shape in wanted[config]:
                self._try(config, shape, deadline)
        self.on_round()

    def _share(self, deadline: float) -> None:
        """Offers each shape's leaders to its neighbours, for as long as they keep winning."""
        changed = set(range(len(self.shapes)))
        while changed and self._clock() < deadline:
            offers = {shape: self.ranked(shape)[:2] for shape in changed}
            changed = set()
            for shape, neighbours in enumerate(self._near):
                best = self._best[shape]
                for config in (config for near in neighbours for config in offers.get(near, ())):
                    self._try(config, shape, deadline)
                if self._best[shape] < best:
                    changed.add(shape)

    def _try(self, config: Config, shape: int, deadline: float) -> None:
        if config in self.times[shape] or not self._trials.is_prepared(config):
            return
        if self._clock() >= deadline:
            return
        # A call takes at least as long as a smaller one.
        floors = (
            self.times[s][config] for s in self._timed_at[config] if self._is_within[s, shape]
        )
        if any(self._best[shape] * _HOPELESS < floor < math.inf for floor in floors):
            self._passed.add((config, shape))
            return
        if self._trials.is_valid(config):
            self.note(config, shape, self._trials.time(config, shape, self._best[shape], False))
        if not self._trials.is_valid(config):
            self._forget(config)

    def _regret_near(self, config: Config, shape: int) -> float:
        """How it fared against the best at the nearest shape where it was timed."""
        if not (known := self._timed_at[config]):
            return 1.0
        near = known[int(self._distance[shape, known].argmin())]
        seconds = self.times[near][config]
        return seconds / self._best[near] if seconds < math.inf else math.inf

    def _forget(self, config: Config) -> None:
        for shape in self._timed_at.pop(config, ()):
            del self.times[shape][config]
            self._best[shape] = min(self.times[shape].values(), default=math.inf)

    def _spread_out(self, shapes: Iterable[int], count: int) -> list[int]:
        """The most central of them, and then those farthest from the rest. Small ones are first."""
        listed = list(shapes)
        if len(listed) > count:
            distance = self._distance[np.ix_(listed, listed)]
            picked = [int(distance.sum(axis=1).argmin())]
            while len(picked) < count:
                picked.append(int(distance[picked].min(axis=0).argmax()))
            listed = [listed[place] for place in dict.fromkeys(picked)]
        return sorted(listed, key=lambda shape: math.prod(self.shapes[shape].values()))
