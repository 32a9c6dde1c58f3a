"""The settings that execution tests run under, and proof of which variant ran."""

import functools
import itertools
import json
import os
from dataclasses import dataclass

import pytest

import processes
from iron._runtime.device import Device, current_device
from iron._runtime.launch import last_variant

_TIERS = ("plain", "subgroup", "coopmat", "coopmat2")


@dataclass(frozen=True)
class Lane:
    tier: str
    profile: str = ""
    width: int | None = None
    """A subgroup width to force on lavapipe, which takes a process of its own."""
    unrolled: bool = False
    """Whether a CPU device gets loops to unroll, as GPUs always do."""

    def __str__(self):
        parts = self.profile or self.tier, self.width, self.unrolled and "unrolled"
        return "-".join(str(part) for part in parts if part)

    @property
    def environment(self):
        """The lane as `processes.run` takes it."""
        return {
            "IRON_TIER": self.tier,
            "IRON_PROFILE": self.profile or None,
            "IRON_DEBUG_UNROLL": 1 if self.unrolled else None,
            "subgroup_width": self.width,
        }

    @property
    def subgroup_size(self):
        return (
            self.width or json.loads(_open("", "").info.target_json)["subgroup_size"]["preferred"]
        )

    def skip_unless_possible(self):
        info = _open("", "").info
        is_lavapipe = "llvmpipe" in info.name
        if self.width and not is_lavapipe:
            pytest.skip("only lavapipe's subgroup width can be set")
        # lavapipe has every tier, so there a missing one is a failure.
        if not is_lavapipe and _TIERS.index(info.tier) < _TIERS.index(self.tier):
            pytest.skip(f"{info.name} has no {self.tier} tier")

    def expected_tier(self, dot_dtype, reduces=False):
        """Reductions and collectives gain from subgroups, and a dot from any higher tier.

        It gains from coopmat only in a listed dtype, and from coopmat2 only with reduced sums.
        """
        if dot_dtype is None:
            return "subgroup" if reduces and self.tier != "plain" else "plain"
        fragments = json.loads(_open(self.tier, self.profile).info.target_json)["fragments"]
        listed = {shape["a"] for shape in fragments if shape["c"] in ("f32", "i32")}
        has_fragments = dot_dtype.name in listed - {"f32"}
        if not self.tier.startswith("coopmat"):
            return self.tier
        if not has_fragments:
            return "subgroup"
        return self.tier if reduces else "coopmat"

    def assert_ran(self, dot_dtype=None, *, reduces=False):
        """Checks the tier of the latest launch, and returns its variant."""
        variant = last_variant()
        assert variant.tier == self.expected_tier(dot_dtype, reduces), variant.explanation
        return variant


PLAIN = Lane("plain")
SUBGROUP = Lane("subgroup")
COOPMAT = Lane("coopmat")
COOPMAT2 = Lane("coopmat2")
FLOOR = Lane("plain", profile="floor")
NARROW = Lane("subgroup", width=4)
WIDE = Lane("subgroup", width=16)

TIERS = (PLAIN, SUBGROUP, COOPMAT, FLOOR)
WIDTHS = (NARROW, WIDE)
UNROLLED = (Lane("plain", unrolled=True), Lane("coopmat", unrolled=True))

_open = functools.cache(lambda tier, profile: Device(tier=tier, profile=profile))


def on(*lanes):
    """Runs a test, whose first parameter is `lane`, on each of these."""
    return lambda test: pytest.mark.parametrize("lane", lanes, ids=str)(_in_lane(test))


def spread(names, cases, lanes=TIERS):
    """Runs each case on one lane, in rotation."""
    rows = [(lane, *case) for case, lane in zip(cases, itertools.cycle(lanes))]
    return lambda test: pytest.mark.parametrize(f"lane, {names}", rows, ids=_id)(_in_lane(test))


def _id(value):
    return getattr(value, "name", None) or getattr(value, "__name__", None) or str(value)


def _in_lane(test):
    @functools.wraps(test)
    def wrapper(lane, **arguments):
        lane.skip_unless_possible()
        if lane.width or lane.unrolled:
            processes.call(_run, wrapper, lane, arguments, **lane.environment)
        else:
            _run(wrapper, lane, arguments)

    return wrapper


def _run(wrapper, lane, arguments):
    with _open(lane.tier, lane.profile):
        if lane.width:
            sizes = json.loads(current_device().info.target_json)["subgroup_size"]
            assert sizes["min"] == sizes["max"] == lane.width
        assert not lane.unrolled or os.environ["IRON_DEBUG_UNROLL"] == "1"
        wrapper.__wrapped__(lane, **arguments)
