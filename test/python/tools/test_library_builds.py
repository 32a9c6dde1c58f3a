"""The whole library has IR, from which `iron-compile` makes what `iron build` does."""

import pytest

import iron.ops
import processes
from iron._core.annotations import setting_of
from iron._runtime.launch import Bundle
from iron._tools.cli import main
from programs import build_source, checkout_tool


def export_of(name):
    """At one setting of all but the bias and the activation, so that the test stays short."""
    signature = getattr(iron.ops, name)._definition.signature.narrowed({})
    settings = next(signature.settings(), None) or {"W": "q4_0", "out_dtype": "f16"}
    left_open = signature.unlisted() | {"bias", "activation"}
    values = {key: value for key, value in settings.items() if key not in left_open}
    fields = ", ".join(
        f"{key}=option({key!r}, {setting_of(value)!r})" for key, value in values.items()
    )
    return f"""\
import iron.ops
from iron._core.annotations import setting_of

def option(name, spelt):
    listed = iron.ops.{name}._definition.signature.options[name]
    return next((each for each in listed if setting_of(each) == spelt), spelt)

iron.export(iron.ops.{name}, {fields})
"""


@pytest.mark.parametrize("name", iron.ops.__all__)
def test_iron_compile_makes_the_same_bundle_from_the_ir(name, tmp_path):
    compiler, ir, indirect = checkout_tool("iron-compile"), tmp_path / "k.mlir", tmp_path / "b"
    direct = build_source(tmp_path, export_of(name), "--target=nvidia")
    assert main(["build", str(tmp_path / "k.py"), "--emit-ir", "-o", str(ir)]) == 0
    result = processes.run(compiler, ir, "-o", indirect, "--target=nvidia")
    assert (result.returncode, result.stderr) == (0, "")
    assert indirect.read_bytes() == direct.read_bytes()
    variants = [each for entry in Bundle(direct).manifest["entries"] for each in entry["variants"]]
    assert name != "linear" or any("rival" in each for each in variants), "nothing was ranked"
