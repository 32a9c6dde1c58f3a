import json
import sys

import pytest

import iron
import processes
from iron._runtime.device import Device, current_device

NO_DRIVER = {"VK_DRIVER_FILES": "/nonexistent.json", "VK_ADD_DRIVER_FILES": None}
LAVAPIPE = {"IRON_DEVICE": "llvmpipe"}


def describe_lavapipe(**settings):
    result = processes.run("iron", "devices", "--json", **settings)
    assert result.returncode == 0, result.stderr
    return next(d for d in json.loads(result.stdout)["devices"] if "llvmpipe" in d["name"])


def current_tier():
    return current_device().info.tier


def test_devices_prints_each_tier():
    result = processes.run("iron", "devices", subgroup_width=8)
    assert (result.returncode, result.stderr) == (0, "")
    assert "llvmpipe" in result.stdout
    assert "tier    coopmat" in result.stdout


@pytest.mark.parametrize(("width", "tier"), [(4, "subgroup"), (8, "coopmat2"), (16, "subgroup")])
def test_lavapipe_gets_fragments_only_where_they_work(width, tier):
    device = describe_lavapipe(subgroup_width=width)
    assert (device["type"], device["tier"]) == ("cpu", tier)
    assert bool(device["tier_reason"]) == (tier != "coopmat2")
    assert device["preferred_subgroup_size"] == width
    assert processes.call(current_tier, subgroup_width=width, **LAVAPIPE) == tier


@pytest.mark.parametrize("setting", [{"IRON_TIER": "plain"}, {"IRON_PROFILE": "floor"}])
def test_settings_lower_the_tier(setting):
    assert describe_lavapipe(**setting)["tier"] == "plain"
    assert processes.call(current_tier, **setting) == "plain"


def test_with_blocks_nest(open_device):
    default = current_device()
    with open_device(tier="subgroup"):
        with open_device(profile="floor"):
            assert current_tier() == "plain"
        assert current_tier() == "subgroup"
    assert current_device() is default


@pytest.mark.parametrize("setting", ["device", "tier", "profile"])
def test_a_wrong_setting_is_named(setting):
    with pytest.raises(iron.Error, match="nonesuch"):
        Device(**{setting: "nonesuch"})


def test_no_driver_is_a_plain_error_from_the_command():
    result = processes.run("iron", "devices", **NO_DRIVER)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.startswith("iron devices: error: ")
    assert "driver" in result.stderr


def test_no_driver_is_found_out_at_first_use_not_at_import():
    code = "import iron; print('imported'); iron.asarray([1], iron.i32)"
    result = processes.run(sys.executable, "-c", code, **NO_DRIVER)
    assert (result.returncode, result.stdout) == (1, "imported\n")
    assert "DeviceError" in result.stderr
    assert "driver" in result.stderr.partition("DeviceError:")[2]


def test_a_missing_validation_layer_is_an_error(tmp_path):
    code = "import iron; iron.asarray([1], iron.i32)"
    result = processes.run(sys.executable, "-c", code, VK_LAYER_PATH=tmp_path)
    assert result.returncode == 1
    assert "validation" in result.stderr.partition("DeviceError:")[2]


def test_exit_with_live_objects_is_clean():
    code = "import iron; cycle = [iron.asarray([1], iron.i32)]; cycle.append(cycle)"
    result = processes.run(sys.executable, "-c", code)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("arguments", [[], ["nonesuch"], ["devices", "--nonesuch"]])
def test_a_wrong_call_exits_with_2(arguments):
    result = processes.run("iron", *arguments)
    assert result.returncode == 2
    assert result.stderr.startswith("usage: iron")
