"""`iron devices --json` is a Vulkan Profiles report that reads back whole."""

import json
import os
import xml.etree.ElementTree
from pathlib import Path

import pytest

import iron
import processes
from iron._runtime.device import Device


def report_of(*arguments, **settings):
    result = processes.run("iron", "devices", *arguments, "--json", **settings)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def described(**settings):
    target = json.loads(Device(0, **settings).info.target_json)
    del target["name"], target["withheld_tiers"]
    return target


@pytest.mark.parametrize("profile", ["", "floor"])
def test_a_report_loses_nothing(profile):
    report = json.dumps(report_of("0", IRON_PROFILE=profile))
    assert described(profile=report) == described(profile=profile)


def test_the_standard_part_is_what_is_read():
    report = report_of("0")
    (capabilities,) = report["capabilities"].values()
    limits = capabilities["properties"]["VkPhysicalDeviceProperties"]["limits"]
    limits["maxComputeSharedMemorySize"] = 20000
    assert described(profile=json.dumps(report))["limits"]["maxComputeSharedMemorySize"] == 20000

    del report["devices"]
    bare = described(profile=json.dumps(report))
    assert (bare["fragments"], bare["subgroup_size"]) == ([], described()["subgroup_size"])


def test_every_name_is_in_vulkans_registry():
    path = Path(os.environ.get("CONDA_PREFIX", "/usr"), "share/vulkan/registry/vk.xml")
    if not path.exists():
        pytest.skip("Vulkan's registry is not installed")
    registry = xml.etree.ElementTree.parse(path)
    structs = {node.get("name"): node for node in registry.iterfind("types/type[@name]")}

    def members(name):
        node = structs[structs[name].get("alias", name)]
        return {member.findtext("name") for member in node.iterfind("member")}

    (capabilities,) = report_of("0")["capabilities"].values()
    extensions = {node.get("name") for node in registry.iterfind("extensions/extension")}
    assert set(capabilities["extensions"]) <= extensions
    for name, fields in (capabilities["features"] | capabilities["properties"]).items():
        assert set(fields) <= members(name)
        assert set(fields.get("limits", ())) <= members("VkPhysicalDeviceLimits")


def test_a_report_of_several_devices_says_how_to_get_one():
    report = report_of("0")
    report["profiles"]["VP_IRON_device_1"] = report["profiles"]["VP_IRON_device_0"]
    with pytest.raises(iron.Error, match="found 2; `iron devices INDEX --json` writes one"):
        Device(profile=json.dumps(report))


def test_a_missing_device_is_a_wrong_call():
    result = processes.run("iron", "devices", "99")
    assert (result.returncode, result.stdout) == (2, "")
    assert "there is no device 99" in result.stderr


def test_a_listing_names_its_profile_and_can_be_one_as_a_file(tmp_path):
    report = report_of("0", IRON_PROFILE="floor")
    assert report["devices"][0]["target"].endswith(" under the profile floor")
    (tmp_path / "devices.json").write_text(json.dumps(report))
    assert Device(profile=tmp_path / "devices.json").info.tier == "plain"
