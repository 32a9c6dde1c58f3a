"""What the interpreter finds wrong with a kernel, and the lines that it shows."""

import threading
import traceback

import numpy as np
import pytest

import iron

(N,) = iron.dims("N")


def report(kernel, *arguments):
    before = threading.active_count()
    with pytest.raises(iron.CompileError) as caught:
        kernel._interpret(*arguments)
    assert threading.active_count() == before
    return str(caught.value)


@iron.func
def fill(y, start):
    iron.store(y, start, iron.full(5, 1.0))


@iron.kernel
def overlapping(y: iron.Out[iron.f32, N]):
    fill(y, iron.grid(2) * 4)


def test_two_workgroups_writing_one_element():
    y, line = np.zeros(9, np.float32), fill.__wrapped__.__code__.co_firstlineno + 2
    store = "    iron.store(y, start, iron.full(5, 1.0))\n    " + "^" * 39
    assert report(overlapping, y) == (
        f"{__file__}:{line}:5: error: workgroups 0 and 1 both write y[4]\n{store}\n"
        f"note: workgroup 0 wrote it here: {__file__}:{line}:5\n{store}\n"
        "note: workgroups run in no order; give each element to one, or use atomics\n"
        f"{__file__}:{line + 5}:5: note: called from here\n"
        f"    fill(y, iron.grid(2) * 4)\n    {'^' * 25}"
    )
    assert not y.any()


def test_the_traceback_ends_in_the_authors_frames():
    with pytest.raises(iron.CompileError) as caught:
        overlapping._interpret(np.zeros(9, np.float32))
    assert [frame.name for frame in traceback.extract_tb(caught.tb)][-2:] == ["overlapping", "fill"]


def test_atomics_race_only_with_plain_writes():
    @iron.kernel
    def kernel(y: iron.InOut[iron.i32, 2, 3], clears: iron.Const[False, True]):
        i, j = iron.grid(2, 2)
        if clears and i + j == 0:
            y.T[2, 1] = 0
        iron.atomic_add(y, (1, iron.arange(3)), 1)

    y = np.zeros((2, 3), np.int32)
    kernel._interpret(y)
    assert y.tolist() == [[0, 0, 0], [4, 4, 4]]
    assert "workgroups (0, 0) and (0, 1) both write y[1, 2]" in report(kernel, y, True)


def test_a_scatter_that_repeats_an_element():
    @iron.kernel
    def kernel(y: iron.Out[iron.i32, 3]):
        iron.scatter(y, iron.minimum(iron.arange(4), 2), iron.arange(4))

    assert "error: this writes y[2] more than once" in report(kernel)


def test_threads_may_write_one_element_only_with_one_value():
    @iron.kernel(threads=4)
    def kernel(y: iron.Out[iron.i32, 1], scale: iron.i32):
        y[0] = iron.tid() * scale + 7

    assert kernel._interpret(scale=0) == 7
    assert "threads 0 and 1 both write y[0]" in report(kernel, None, 1)


@iron.kernel(threads=4)
def rotate(y: iron.Out[iron.i32, 4], slip: iron.Const["", "early", "late", "twice", "unset"]):  # noqa: F821, F722
    t = iron.tid()
    shared = iron.threadgroup_alloc(4, iron.i32)
    if slip != "unset" or t < 3:
        shared[t // 2 if slip == "twice" else t] = t
    if slip != "early":
        iron.barrier()
    y[t] = shared[t - 1] if t else 0
    total = iron.reduce_sum(t)
    if slip == "late":
        shared[t] = total
    elif slip == "unset":
        y[t] = shared[3]


@pytest.mark.parametrize(
    "slip, message, line",
    [
        ("early", "thread 1 reads element [0] of a shared array while thread 0 writes", "y[t] ="),
        ("late", "thread 0 writes element [0] of a shared array while thread 1 reads", "= total"),
        ("twice", "thread 1 writes element [0] of a shared array while thread 0 writes", "t // 2"),
        ("unset", "thread 0 reads element [3] of a shared array before it is written", "[3]"),
    ],
)
def test_shared_memory_that_is_raced_or_unwritten(slip, message, line):
    assert rotate._interpret().tolist() == [0, 0, 1, 2]
    lines = report(rotate, None, slip).splitlines()
    assert message in lines[0] and line in lines[1]


def test_a_private_array_read_before_it_is_written():
    @iron.kernel(threads=2)
    def kernel(y: iron.Out[iron.f32, 2]):
        sums = iron.private_alloc(3)
        sums[1] += 1

    assert "reads element [1] of a private array before it is written" in report(kernel)


def test_a_barrier_that_some_threads_skip():
    @iron.kernel(threads=8)
    def kernel(y: iron.Out[iron.f32, 8]):
        if iron.tid() < 5:
            iron.barrier()

    lines = report(kernel).splitlines()
    assert lines[0].endswith("error: only 5 threads of 8 reached this barrier")
    assert lines[1].strip() == "iron.barrier()"
    assert "note: thread 5 finished without it" in lines


def test_threads_that_wait_at_different_places():
    @iron.kernel(threads=8)
    def kernel(y: iron.Out[iron.i32, 8]):
        if iron.tid() % 2:
            y[0] = iron.reduce_sum(1)
        else:
            y[0] = iron.reduce_sum(2)

    text = report(kernel)
    assert (
        "only 4 threads of 8 reached this reduction\n            y[0] = iron.reduce_sum(2)" in text
    )
    assert "thread 1 waits here instead" in text and "reduce_sum(1)" in text


@iron.kernel
def rounded_down(x: iron.In[iron.f32, N], y: iron.Out[iron.f32, N]):
    start = iron.grid(N // 4) * 4
    iron.store(y, start, iron.load(x, start, 4))


def test_output_elements_that_nothing_wrote():
    lines = report(rounded_down, np.ones(11, np.float32)).splitlines()
    assert lines[0].endswith("nothing wrote 3 elements of the output y, from y[8] to y[10]")
    assert "iron.store" in lines[1]
    assert "y: iron.Out" in report(rounded_down, np.ones(3, np.float32)).splitlines()[1]


def test_they_only_warn_in_the_callers_own_output():
    y = np.full(5, 7, np.float32)
    with pytest.warns(RuntimeWarning, match="nothing wrote 1 element of the output y") as caught:
        rounded_down._interpret(np.ones(5, np.float32), y)
    assert caught[0].filename == __file__
    assert y.tolist() == [1, 1, 1, 1, 7]
