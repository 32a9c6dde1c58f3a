"""Devices, as selection sees them, in the Vulkan Profiles JSON format.

The format allows other keys at its top level only, so what it cannot say goes in `devices`.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from ..._runtime.device import DeviceInfo

type Json = dict[str, Any]

_SCHEMA = "https://schema.khronos.org/vulkan/profiles-0.8-latest.json#"
_COMPUTE = ["VK_SHADER_STAGE_COMPUTE_BIT"]

# By the start of a member's name: its struct, less "VkPhysicalDevice", and the struct's extension.
# The first match wins.
_HOMES = {
    ("shaderInt16", "shaderInt64"): ("Features", None),
    ("storageBuffer16Bit",): ("16BitStorageFeatures", None),
    ("storageBuffer8Bit",): ("8BitStorageFeaturesKHR", "VK_KHR_8bit_storage"),
    ("shaderFloat16", "shaderInt8"): ("ShaderFloat16Int8FeaturesKHR", "VK_KHR_shader_float16_int8"),
    ("vulkanMemoryModel",): ("VulkanMemoryModelFeaturesKHR", "VK_KHR_vulkan_memory_model"),
    ("bufferDeviceAddress",): ("BufferDeviceAddressFeaturesKHR", "VK_KHR_buffer_device_address"),
    ("cooperativeMatrixReductions", "cooperativeMatrixConversions", "cooperativeMatrixPer"): (
        "CooperativeMatrix2FeaturesNV",
        "VK_NV_cooperative_matrix2",
    ),
    ("cooperativeMatrix",): ("CooperativeMatrixFeaturesKHR", "VK_KHR_cooperative_matrix"),
    ("shaderBFloat16",): ("ShaderBfloat16FeaturesKHR", "VK_KHR_shader_bfloat16"),
    ("shaderSubgroupExtendedTypes",): (
        "ShaderSubgroupExtendedTypesFeaturesKHR",
        "VK_KHR_shader_subgroup_extended_types",
    ),
    ("shaderIntegerDotProduct",): (
        "ShaderIntegerDotProductFeaturesKHR",
        "VK_KHR_shader_integer_dot_product",
    ),
    ("integerDotProduct",): (
        "ShaderIntegerDotProductPropertiesKHR",
        "VK_KHR_shader_integer_dot_product",
    ),
    ("shaderRoundingMode", "shaderDenorm", "shaderSignedZero"): (
        "FloatControlsPropertiesKHR",
        "VK_KHR_shader_float_controls",
    ),
    ("subgroupSizeControl", "computeFullSubgroups"): (
        "SubgroupSizeControlFeaturesEXT",
        "VK_EXT_subgroup_size_control",
    ),
    ("minSubgroup", "maxSubgroup", "requiredSubgroup", "maxComputeWorkgroupSubgroups"): (
        "SubgroupSizeControlPropertiesEXT",
        "VK_EXT_subgroup_size_control",
    ),
    ("supported",): ("SubgroupProperties", None),
    ("maxMemoryAllocationSize",): ("Maintenance3Properties", None),
    ("maxBufferSize",): ("Maintenance4PropertiesKHR", "VK_KHR_maintenance4"),
    ("driverID",): ("DriverPropertiesKHR", "VK_KHR_driver_properties"),
    ("vendorID", "device", "driverVersion", "limits"): ("Properties", None),
}
_OPERATIONS = {
    "subgroupBasic": "BASIC",
    "subgroupVote": "VOTE",
    "subgroupArithmetic": "ARITHMETIC",
    "subgroupBallot": "BALLOT",
    "subgroupShuffle": "SHUFFLE",
    "subgroupShuffleRelative": "SHUFFLE_RELATIVE",
    "subgroupClustered": "CLUSTERED",
}
_DRIVERS = {
    1: "AMD_PROPRIETARY",
    2: "AMD_OPEN_SOURCE",
    3: "MESA_RADV",
    4: "NVIDIA_PROPRIETARY",
    5: "INTEL_PROPRIETARY_WINDOWS",
    6: "INTEL_OPEN_SOURCE_MESA",
    8: "QUALCOMM_PROPRIETARY",
    9: "ARM_PROPRIETARY",
    10: "GOOGLE_SWIFTSHADER",
    13: "MESA_LLVMPIPE",
    14: "MOLTENVK",
    18: "MESA_TURNIP",
    20: "MESA_PANVK",
}


def device_report(devices: Sequence[DeviceInfo]) -> Json:
    report: Json = {"$schema": _SCHEMA, "devices": [], "profiles": {}, "capabilities": {}}
    for device in devices:
        target = json.loads(device.target_json)
        profile = f"VP_IRON_device_{device.index}"
        report["profiles"][profile] = {
            "version": 1,
            "api-version": f"{target['vulkan']}.0",
            "label": device.name,
            "description": f"What Iron uses of this device under {device.driver}",
            "capabilities": [profile],
        }
        report["capabilities"][profile] = _in_structs(_members(device, target))
        report["devices"].append(
            {
                "index": device.index,
                "name": device.name,
                "type": device.type,
                "driver": device.driver,
                "driver_id": target["driver_id"],
                "tier": device.tier,
                "tier_reason": device.tier_reason,
                "profile": profile,
                "target": target["name"],
                "cores": target["cores"],
                "preferred_subgroup_size": target["subgroup_size"]["preferred"],
                "fragments": target["fragments"],
                "withheld_tiers": target["withheld_tiers"],
                "withheld_fragments": target["withheld_fragments"],
            }
        )
    return report


def _members(device: DeviceInfo, target: Json) -> Json:
    members: Json = {name: True for name in target["features"] if name not in _OPERATIONS}
    kind = device.type.upper() + ("" if device.type in ("cpu", "other") else "_GPU")
    members |= {
        "deviceName": device.name,
        "deviceType": f"VK_PHYSICAL_DEVICE_TYPE_{kind}",
        "vendorID": target["vendor_id"],
        "deviceID": target["device_id"],
        "driverVersion": target["driver_version"],
    }
    if driver := _DRIVERS.get(target["driver_id"]):
        members["driverID"] = f"VK_DRIVER_ID_{driver}"

    limits = members["limits"] = dict(target["limits"])
    for name in ("maxComputeWorkGroupSize", "maxComputeWorkGroupCount"):
        limits[name] = [limits.pop(name + axis) for axis in "XYZ"]
    for name in ("maxComputeWorkgroupSubgroups", "maxMemoryAllocationSize"):
        members[name] = limits.pop(name)
    # A device without the extension has the one limit for both.
    if (size := limits.pop("maxBufferSize")) != members["maxMemoryAllocationSize"]:
        members["maxBufferSize"] = size

    if bits := [bit for name, bit in _OPERATIONS.items() if name in target["features"]]:
        members["supportedStages"] = _COMPUTE
        members["supportedOperations"] = [f"VK_SUBGROUP_FEATURE_{bit}_BIT" for bit in bits]
    low, high = target["subgroup_size"]["min"], target["subgroup_size"]["max"]
    if high:
        members |= {"minSubgroupSize": low, "maxSubgroupSize": high, "computeFullSubgroups": True}
    if low != high:
        members |= {"subgroupSizeControl": True, "requiredSubgroupSizeStages": _COMPUTE}
    return members


def _in_structs(members: Json) -> Json:
    groups: Json = {
        "extensions": {},
        "features": defaultdict(dict),
        "properties": defaultdict(dict),
    }
    for name, value in members.items():
        struct, extension = next(home for starts, home in _HOMES.items() if name.startswith(starts))
        group = "features" if "Features" in struct else "properties"
        groups[group][f"VkPhysicalDevice{struct}"][name] = value
        if extension:
            groups["extensions"][extension] = 1
    return groups
