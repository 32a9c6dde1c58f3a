"""Prints a bundle's manifest a field a line, for FileCheck.

Private entries and variants that use device addresses are left out, or with --rest shown alone.
"""

import json
import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as bundle:
    manifest = json.loads(bundle.read("manifest.json"))

rest = "--rest" in sys.argv


def is_shown(entry, variant):
    by_address = "bufferDeviceAddress" in variant["requirements"].get("features", ())
    return rest == (by_address or entry.get("private", False))


for entry in manifest["entries"]:
    variants = [variant for variant in entry["variants"] if is_shown(entry, variant)]
    if not variants:
        continue
    print("entry", entry["name"])
    for parameter in entry["parameters"]:
        print("  parameter", json.dumps(parameter, sort_keys=True))
    for variant in variants:
        print("  variant", variant.pop("tier"), variant.pop("target"))
        requirements = variant.pop("requirements")
        for key, value in sorted((variant | requirements).items()):
            print(f"    {key}: {json.dumps(value, sort_keys=True)}")
