"""The configs that a search may try, and which of them are neighbours."""

import dataclasses
import functools
import itertools
import random
from collections.abc import Collection, Iterator, Mapping

from ..._core.annotations import Setting
from ..._runtime.device import TIERS
from .schedule import SCHEDULE
from .table import Config

type Options = Mapping[str, tuple[Setting, ...]]

TIER = "tier"

_NEED_A_DOT = (
    *("subgroup_rows", "fragment", "interleave_from", "share_load_registers", "separate_buffers"),
    *("resident_registers", "widen_operands", "unroll_limit", "shuffle_operands"),
)
_PROMISE = {
    "threads": 1.0,
    "subgroup_rows": 0.7,
    "workgroup_swizzle": 0.7,
    "prefetch": 0.7,
    "fragment": 0.5,
    "pipeline_depth": 0.7,
    "interleave_from": 0.7,
    "predicate_limit": 0.7,
}
_LITTLE_PROMISE = 0.3


def choices_for(*, has_dot: bool, has_tiles: bool, grid_axes: int) -> list[str]:
    """Those that could change a kernel's code."""
    applies = dict.fromkeys(_NEED_A_DOT, has_dot) | {"workgroup_swizzle": grid_axes > 1}
    return [*(name for name in SCHEDULE if applies.get(name, has_tiles)), TIER]


class Space:
    def __init__(
        self, tunes: Options, default: Config, choices: Collection[str], tier: str = TIERS[0]
    ) -> None:
        """`tier` is the highest that the device has."""
        self.default = default
        self._tunes = dict(sorted(tunes.items()))
        self._choices = {name: SCHEDULE[name] for name in sorted(choices) if name != TIER}
        self._tiers = (default.up_to, *TIERS[: TIERS.index(tier) * (TIER in choices)])
        self.moves = functools.cache(self._moves)

    def everything(self) -> Iterator[Config]:
        listed = [(None, *values) for values in self._choices.values()]
        for tuned, row, tier in itertools.product(
            self._tunings(), itertools.product(*listed), self._tiers
        ):
            choices = tuple(
                (n, v) for n, v in zip(self._choices, row, strict=True) if v is not None
            )
            yield dataclasses.replace(tuned, schedule=choices, up_to=tier)

    def sample(self, count: int) -> list[Config]:
        """The author's best guesses, and as many others from all over."""

        def lateness(config: Config) -> int:
            return sum(self._tunes[name].index(value) for name, value in config.tuning)

        ranked = sorted(self._tunings(), key=lateness)
        first, rest = ranked[: count // 3], ranked[count // 3 :]
        return first + random.Random(0).sample(rest, min(len(rest), count - len(first)))

    def crosses(self, leader: Config, other: Config) -> list[Config]:
        """Two changes that each did well often do better together."""
        both = tuple(sorted((dict(leader.schedule) | dict(other.schedule)).items()))
        return [dataclasses.replace(parent, schedule=both) for parent in (leader, other)]

    def _tunings(self) -> Iterator[Config]:
        for row in itertools.product(*self._tunes.values()):
            yield dataclasses.replace(
                self.default, tuning=tuple(zip(self._tunes, row, strict=True))
            )

    def _moves(self, config: Config) -> dict[Config, float]:
        """Its neighbours, each with a guess at how likely it is to be faster."""
        found: dict[Config, float] = {}
        tuning, choices = dict(config.tuning), dict(config.schedule)

        def add(
            promise: float, tuned: Mapping[str, Setting], chosen: Mapping[str, Setting]
        ) -> None:
            moved = dataclasses.replace(
                config,
                tuning=tuple({**tuning, **tuned}.items()),
                schedule=tuple(sorted(chosen.items())),
            )
            found.setdefault(moved, promise)

        # How threads share a tile was chosen for the old tile.
        unshared = {n: v for n, v in choices.items() if n not in ("threads", "subgroup_rows")}
        steps = [(name, value) for name in tuning for value in self._near(name, tuning[name])]
        for name, value in steps:
            add(1.0, {name: value}, choices)
            add(0.6, {name: value}, unshared)
            for threads in self._choices.get("threads", ()):
                if value * int(choices.get("threads", 0)) == tuning[name] * int(threads):
                    add(0.8, {name: value}, choices | {"threads": threads})
            # Fewer threads often gain only with a smaller tile, which keeps them from spilling.
            is_smaller = isinstance(value, int) and value * 2 == tuning[name]
            if is_smaller and "threads" in self._choices:
                add(0.7, {name: value}, unshared | {"threads": self._choices["threads"][0]})
        for (first, a), (second, b) in itertools.combinations(steps, 2):
            if first != second:
                add(_LITTLE_PROMISE, {first: a, second: b}, choices)
        for name, values in self._choices.items():
            promise = _PROMISE.get(name, _LITTLE_PROMISE)
            add(promise, {}, {n: v for n, v in choices.items() if n != name})
            for place, choice in enumerate(values):
                add(promise * 0.75**place, {}, choices | {name: choice})
        for tier in self._tiers:
            found.setdefault(dataclasses.replace(config, up_to=tier), _LITTLE_PROMISE)
        found.pop(config, None)
        return found

    def _near(self, name: str, value: Setting) -> list[Setting]:
        listed = self._tunes[name]
        if any(isinstance(other, str) for other in listed):
            return [other for other in listed if other != value]
        ordered = sorted(listed)
        place = ordered.index(value)
        return ordered[max(place - 1, 0) : place] + ordered[place + 1 : place + 2]
