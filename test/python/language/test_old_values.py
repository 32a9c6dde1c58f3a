"""What the atomics of tiles return."""

import numpy as np
import pytest

import iron
from iron import f16, f32, i32, u8
from lanes import COOPMAT, FLOOR, PLAIN, SUBGROUP, UNROLLED, on, spread
from twins import whole

G, N = iron.dims("G N")


def check_tickets(shape, dtype, threads):
    """The sum and the broadcast read the copies that threads hold of a small tile."""

    @iron.kernel(threads=threads)
    def queue(
        keys: iron.In[i32, G, *shape],
        counts: iron.InOut[dtype, N],
        tickets: iron.Out[dtype, G, *shape, 8],
        sums: iron.Out[i32, G],
    ):
        g = iron.grid(G)
        old = iron.atomic_add(counts, whole(keys[g]), 1)
        iron.store(tickets[g], (0,) * (old.ndim + 1), old[..., None] + iron.zeros(8, dtype))
        sums[g] = old.astype(i32).sum()

    keys = np.random.default_rng(0).integers(-1, 41, (3, *shape), np.int32)
    counts = np.full(40, 5, dtype.numpy)
    tickets, sums = queue(keys, counts)
    assert (tickets == tickets[..., :1]).all()
    tickets = tickets[..., 0].astype(int)
    for key, count in enumerate(counts.astype(int)):
        assert sorted(tickets[keys == key]) == list(range(5, count))
    assert not tickets[(keys < 0) | (keys == 40)].any()
    np.testing.assert_array_equal(sums, tickets.reshape(3, -1).sum(1))


CASES = [((1024,), i32, None), ((5, 7), f32, None), ((1,), u8, None), ((6,), f16, 1)]


@spread("shape, dtype, threads", CASES, (PLAIN, SUBGROUP, FLOOR, UNROLLED[0]))
def test_each_element_gets_a_ticket_of_its_own(lane, shape, dtype, threads):
    check_tickets(shape, dtype, threads)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_tickets_in_the_interpreter(case, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", "1")
    check_tickets(*case)


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_a_whole_workgroup_sees_a_scalars_old_value(interpret, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", interpret)

    @iron.kernel
    def work(taken: iron.InOut[i32, 1], y: iron.Out[i32, N, 300]):
        _ = iron.grid(3)
        job = iron.atomic_add(taken, 0, 1)
        while job < N:
            iron.store(y[job], 0, job + iron.arange(300))
            job = iron.atomic_add(taken, 0, 1)

    taken, y = np.zeros(1, np.int32), np.zeros((11, 300), np.int32)
    work(taken, y)
    np.testing.assert_array_equal(y, np.arange(11)[:, None] + np.arange(300))
    assert taken[0] == 14


@pytest.mark.parametrize("interpret", ["0", "1"])
def test_exchanges_of_tiles(interpret, monkeypatch):
    monkeypatch.setenv("IRON_INTERPRET", interpret)

    @iron.kernel
    def swap(cells: iron.InOut[i32, 100], seen: iron.Out[i32, 2, 100]):
        i = iron.arange(100)
        iron.store(seen[0], 0, iron.atomic_exchange(cells, i, i % 3))
        iron.store(seen[1], 0, iron.atomic_compare_exchange(cells, 99 - i, i % 2, -1))

    i = np.arange(100, dtype=np.int32)
    cells = i * 7
    np.testing.assert_array_equal(swap(cells), [i * 7, (99 - i) % 3])
    np.testing.assert_array_equal(cells, np.where(i % 3 == (99 - i) % 2, -1, i % 3))


@on(COOPMAT)
def test_old_values_between_dots(lane, rng):
    @iron.kernel
    def add(x: iron.In[f16, 32, 32], y: iron.InOut[f32, 32, 32], z: iron.Out[f32, 32, 32]):
        tile, i = whole(x), iron.arange(32)
        old = iron.atomic_add(y, (i[:, None], i), tile @ tile)
        iron.store(z, (0, 0), iron.dot(tile, tile.T, old))

    x, before = rng.integers(-3, 4, (2, 32, 32)).astype(np.float32)
    y = before.copy()
    np.testing.assert_array_equal(add(x.astype(np.float16), y), before + x @ x.T)
    np.testing.assert_array_equal(y, before + x @ x)
    lane.assert_ran(f16)
