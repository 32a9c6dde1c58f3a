"""The search and the choice of variants, against a model of a GPU's times."""

import itertools
import math
import random

from iron._tools.tuner.search import Search
from iron._tools.tuner.selection import Tree, fewest
from iron._tools.tuner.space import Space
from iron._tools.tuner.table import Config, Table, Tuned

TUNES = {"BK": (64, 32, 16, 128), "BM": (128, 64, 32, 16, 256), "BN": (128, 64, 32, 256)}
DEFAULT = Config((("BK", 64), ("BM", 128), ("BN", 128)))
SPACE = Space(TUNES, DEFAULT, ["threads", "workgroup_swizzle"])


def model(config, shape):
    """Waves of tiles over 132 cores. Large tiles are efficient if they have the right threads."""
    given = {"workgroup_swizzle": 0} | dict(config.tuning) | dict(config.schedule)
    rows, columns = given["BM"], given["BN"]
    waves = math.ceil(math.ceil(shape["M"] / rows) * math.ceil(shape["N"] / columns) / 132)
    threads = given.get("threads", min(max(rows * columns // 128, 64), 256))
    misfit = abs(math.log2(rows * columns / threads / 64))
    work = rows * columns + 48 * (rows + columns)
    slowness = (
        (1 + 0.2 * misfit)
        * (1 + 8 / given["BK"])
        * (1 if given["workgroup_swizzle"] == 4 else 1.06)
    )
    return 3e-6 + waves * work * shape["K"] * slowness * 4e-13


def fits(config):
    given = dict(config.tuning)
    return (given["BM"] + given["BN"]) * given["BK"] * 2 <= 48 * 1024


class FakeTrials:
    """Its clock counts what 16 cores and a GPU would spend."""

    def __init__(self, shapes, wrong=lambda config: False):
        self.shapes, self.wrong = shapes, wrong
        self.now, self.prepared, self.caught = 0.0, set(), set()
        self.noise = random.Random(0)

    def prepare(self, configs, deadline):
        for config in configs:
            if config not in self.prepared and self.now < deadline:
                self.prepared.add(config)
                self.now += 0.06 if fits(config) else 0.005

    def is_prepared(self, config):
        return config in self.prepared

    def is_valid(self, config):
        return config not in self.caught and (config not in self.prepared or fits(config))

    def time(self, config, shape, best, precise):
        seconds = model(config, self.shapes[shape])
        self.now += max(seconds, 0.002 if precise else 0.001)
        if not self.verify(config, shape):
            return 1e-9
        return seconds * self.noise.uniform(1, 1.005 if precise else 1.03)

    def verify(self, config, shape):
        if self.wrong(config):
            self.caught.add(config)
        return config not in self.caught


def searched(shapes, budget, **options):
    trials = FakeTrials(shapes, **options)
    search = Search(shapes, trials, lambda: trials.now, batch=32)
    search.sweep([DEFAULT])
    search.explore(SPACE, [], 0.75 * budget)
    search.fill(fewest(search.times, [0.03] * len(shapes)), budget)
    search.settle(budget)
    return search, trials


def table_of(shapes, times, tolerances=None):
    tolerances = tolerances or [0.03] * len(shapes)
    leaves = Tree(shapes, times, fewest(times, tolerances), tolerances, {"M", "N"}).leaves()
    return Table("k", "nvidia", "plain", {}, [Tuned(c, None, [box]) for c, box, _ in leaves])


def best_time(shape):
    return min(model(config, shape) for config in SPACE.everything() if fits(config))


def test_one_shape_ends_near_an_exhaustive_search_after_a_part_of_its_work():
    shape = {"M": 512, "N": 4096, "K": 4096}
    search, trials = searched([shape], budget=20)
    assert model(search.ranked(0)[0], shape) <= 1.03 * best_time(shape)
    assert trials.now <= 20
    assert len(trials.prepared) < len(list(SPACE.everything())) / 4


def test_a_grid_is_tuned_in_its_budget_and_serves_the_shapes_between():
    sizes = [2**n for n in range(4, 13)], (512, 2048, 4096, 14336), (1024, 4096)
    shapes = [dict(zip("MNK", row, strict=True)) for row in itertools.product(*sizes)]
    search, trials = searched(shapes, budget=25)
    assert trials.now <= 25.1
    table = table_of(shapes, search.times)
    for shape, times in zip(shapes, search.times, strict=True):
        assert times[table.config_for(shape)] <= 1.03 * min(times.values())
    regrets = [model(table.config_for(shape), shape) / best_time(shape) for shape in shapes[::7]]
    assert max(regrets) <= 1.15
    assert sum(regrets) / len(regrets) <= 1.04
    line = [{"M": rows, "N": 14336, "K": 4096} for rows in range(1, 4097)]
    times = [model(table.config_for(shape), shape) for shape in line]
    fastest = [*itertools.accumulate(times[::-1], min)][::-1]
    assert all(time <= 1.15 * least for time, least in zip(times, fastest, strict=True))


def test_a_quick_wrong_answer_never_leads():
    search, trials = searched(
        [{"M": 64, "N": 64, "K": 64}], 5, wrong=lambda c: ("BK", 32) in c.tuning
    )
    assert trials.caught
    assert not trials.caught & search.times[0].keys()


def test_a_resumed_leader_is_built_before_it_is_challenged():
    search, trials = searched([{"M": 64, "N": 64, "K": 64}], 0)
    leader = Config(DEFAULT.tuning, (("threads", 64),))
    search.note(leader, 0, 1e-9)
    search.challenge(DEFAULT, 0)
    assert leader in trials.prepared


def test_the_fewest_variants_are_kept_where_a_greedy_choice_keeps_more():
    good = {"wide": {0, 1, 3, 4}, "left": {0, 1, 2}, "right": {3, 4, 5}}
    times = [{c: 1.02 if s in good[c] else 2.0 for c in good} | {s: 1.0} for s in range(6)]
    assert sorted(fewest(times, [0.03] * 6)) == ["left", "right"]
    assert sorted(fewest(times, [0.01] * 6)) == list(range(6))


def test_a_tiled_size_goes_to_the_next_larger_one_and_another_to_the_nearest():
    times = [{"small": 1, "large": 2}, {"small": 2, "large": 1}]
    by_rows = table_of([{"M": 16, "K": 8}, {"M": 32, "K": 8}], times)
    assert [tuned.boxes for tuned in by_rows.variants] == [[{"M": (None, 16)}], [{"M": (17, None)}]]
    by_depth = table_of([{"M": 8, "K": 100}, {"M": 8, "K": 400}], times)
    assert by_depth.variants[0].boxes == [{"K": (None, 200)}]


def test_between_two_depths_the_variants_change_near_where_their_times_cross():
    times = [{"quick to start": 2, "steady": 11}, {"quick to start": 200, "steady": 110}]
    table = table_of([{"M": 8, "K": 100}, {"M": 8, "K": 10_000}], times)
    chosen = [table.config_for({"M": 8, "K": depth}) for depth in (500, 2000)]
    assert chosen == ["quick to start", "steady"]
    times[0]["steady"] = 2.2
    table = table_of([{"M": 8, "K": 100}, {"M": 8, "K": 10_000}], times)
    assert table.config_for({"M": 8, "K": 500}) == "steady"


def test_each_shape_keeps_to_its_own_tolerance():
    shapes = [{"M": 16, "K": 8}, {"M": 32, "K": 8}]
    times = [{"small": 1, "large": 1.06}, {"small": 2, "large": 1}]
    assert table_of(shapes, times, [0.08, 0.03]).config_for(shapes[0]) == "large"
    assert table_of(shapes, times, [0.03, 0.08]).config_for(shapes[0]) == "small"


def test_one_cut_of_a_product_stands_for_many_of_its_factors():
    shapes = [{"M": m, "N": n} for m in (1, 2, 4, 8) for n in (1, 2, 4, 8)]
    times = [{"small": 1 + (s["M"] * s["N"] > 8), "large": 1.5} for s in shapes]
    boxes = [[*tuned.boxes] for tuned in table_of(shapes, times).variants]
    assert boxes == [[{"M * N": (None, 8)}], [{"M * N": (9, None)}]]
