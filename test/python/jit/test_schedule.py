"""Schedules in tuning files of both versions, and the compiler's reading of them."""

import json
import subprocess
from pathlib import Path

import pytest

import iron
from iron._ir import mlir_text
from iron._tools.tuner.file import read_tables, text_of
from iron._tools.tuner.schedule import SCHEDULE

VERSION_2 = Path(__file__).parents[1] / "data" / "format_v2.tuning.json"


def schedule_in(tmp_path, version, **fields):
    document = json.loads(VERSION_2.read_text()) | {"tuning_version": version}
    [variant] = document["tables"][0]["variants"]
    del variant["schedule"]
    variant.update(fields)
    (path := tmp_path / "k.tuning.json").write_text(json.dumps(document))
    return dict(read_tables(path)[0].variants[0].config.schedule)


def test_version_2_is_written_as_it_is_read():
    assert text_of(read_tables(VERSION_2)) == VERSION_2.read_text()


@pytest.mark.parametrize(
    ("choices", "schedule"),
    [
        ({"threads": 64, "band": 8}, {"threads": 64, "workgroup_swizzle": 8}),
        ({"subgroup_rows": 2, "fragment": 1}, {"subgroup_rows": 2, "fragment": 1}),
        ({"prefetch": 0, "stagger": 0}, {"prefetch": "none"}),
        ({"prefetch": 1, "stagger": 1}, {"prefetch": "staged", "interleave_from": 0}),
        ({"prefetch": 2, "ahead": 2}, {"prefetch": "all", "pipeline_depth": 2}),
        ({"hold": 1, "checks": 64}, {"reuse_loads": True, "predicate_limit": 64}),
        ({"relay": 0, "apart": 1}, {"share_load_registers": False, "separate_buffers": True}),
        ({"resident": 0, "vector": 8}, {"resident_registers": 0, "vector_width": 8}),
        ({"widen": 0, "shuffle": 1}, {"widen_operands": False, "shuffle_operands": True}),
        ({"unroll": 64}, {"unroll_limit": 64}),
        # Version 1 took any integer. Each becomes the value that its compiler acted on.
        ({"unroll": 10**9, "threads": 0}, {"unroll_limit": 65536, "threads": 1}),
        ({"ahead": 3, "prefetch": 7}, {"pipeline_depth": 1, "prefetch": "staged"}),
        ({"hold": 2, "widen": 2}, {"reuse_loads": False, "widen_operands": True}),
        ({"band": -1, "subgroup_rows": 6}, {"workgroup_swizzle": 0, "subgroup_rows": 2}),
        ({"stagger": -(2**63) + 1}, {"interleave_from": 0}),
    ],
)
def test_version_1_is_migrated(tmp_path, choices, schedule):
    assert schedule_in(tmp_path, 1, choices=choices) == schedule


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"band": 8}, '"band" is not one of threads'),
        ({"threads": 0}, '"threads" cannot be 0'),
        ({"threads": True}, '"threads" cannot be true'),
        ({"pipeline_depth": 3}, '"pipeline_depth" cannot be 3'),
        ({"reuse_loads": 1}, '"reuse_loads" cannot be 1'),
        ({"prefetch": "all>"}, '"prefetch" cannot be "all>"'),
        ({"threads": "64"}, '"threads" cannot be "64"'),
        ({"threads": 64.0}, '"threads" cannot be'),
        ({"unroll_limit": 65537}, '"unroll_limit" cannot be 65537'),
    ],
)
def test_a_wrong_name_or_value_is_refused(tmp_path, schedule, message):
    with pytest.raises(iron.ArgumentError, match=message):
        schedule_in(tmp_path, 2, schedule=schedule)


def test_version_1_has_only_its_own_names(tmp_path):
    with pytest.raises(iron.ArgumentError, match='"unroll_limit" is not one of threads'):
        schedule_in(tmp_path, 1, choices={"unroll_limit": 64})


def test_the_compiler_takes_each_value_that_the_tuner_tries():
    texts = [mlir_text.schedule({name: value}) for name in SCHEDULE for value in SCHEDULE[name]]
    source = "\n".join(f"iron.kernel @k() attributes {{schedule = {text}}} {{}}" for text in texts)
    printed = subprocess.check_output(["iron-opt"], input=source, text=True)
    # The compiler's own values are not printed, so this also shows that none of these is one.
    assert [text for text in texts if text not in printed] == []
