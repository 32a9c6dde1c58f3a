"""Which instances a bundle's entries need, and which settings share one."""

import pytest

import iron
import ops
from iron._core.signature import combinations
from iron._ir.program import Program
from ops import Activation, M, N

Matrix, Result, Row = iron.In[iron.f32, M, N], iron.Out[iron.f32, M, N], iron.In[iron.f32, N]


def instances_of(entry):
    """With every candidate of each op traced."""
    program, found = Program(), []
    program.add_export(entry._definition)
    while new := program.take_new():
        found += new
        for instance in (each for each in new if each.kernel.is_op):
            for index in range(len(instance.tunings)):
                instance.candidate(index)
    return found


def shares(entry, name=None):
    named = (each for each in instances_of(entry) if each.kernel.name == (name or entry._name))
    return [(dict(each.constants), each.deferred) for each in named]


def served(entry, name):
    ways = (fixed | way for fixed, open in shares(entry, name) for way in combinations(open))
    return sorted((way["bias"], way["activation"]) for way in ways)


def test_settings_that_an_op_only_passes_on_share_an_instance():
    assert shares(ops.layer) == [({}, {"bias": (True, False), "activation": ("none", "relu")})]


def test_a_setting_that_an_op_reads_has_an_instance_for_each_value():
    @iron.op
    def reads(x: Matrix, y: Result, bias: Row | None, activation: Activation):
        ops.affine(x, y, 2.0 if bias is None else 1.0, bias, activation)

    open = {"activation": ("none", "relu")}
    assert shares(reads) == [({"bias": True}, open), ({"bias": False}, open)]


def test_a_setting_read_at_one_tuning_asks_for_no_callee_that_it_cannot_reach():
    @iron.op
    def late(x: Matrix, y: Result, activation: Activation, WAY: iron.Tune[0, 1]):
        ops.affine(x, y, 1.0, None, "none" if WAY == 0 or activation == "relu" else activation)

    assert shares(late) == [({"activation": "none"}, {}), ({"activation": "relu"}, {})]
    assert served(late, "affine.1") == [(False, "none")]


def test_a_called_op_serves_only_the_combinations_that_reach_it():
    @iron.op
    def twice(x: Matrix, y: Result, bias: Row):
        ops.layer(x, y, 1.0)
        ops.layer(x, y, 1.0, bias, "relu")

    assert served(twice, "layer.1") == [(False, "none"), (True, "relu")]


def test_an_error_names_the_setting_that_causes_it():
    wider = iron.Const["none", "tanh"]

    @iron.op
    def partial(x: Matrix, y: Result, activation: wider):
        ops.affine(x, y, 1.0, None, activation)

    with pytest.raises(iron.CompileError, match="while compiling partial with activation=tanh"):
        instances_of(partial)


def test_the_activations_of_linear_share_an_op():
    export = iron.export(iron.ops.linear, T=iron.f16, out_dtype=iron.f16)
    assert [len(deferred["activation"]) for _, deferred in shares(export)] == [7, 7]
