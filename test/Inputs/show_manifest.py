"""Prints a bundle's manifest a field a line, for FileCheck."""

import json
import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as bundle:
    manifest = json.loads(bundle.read("manifest.json"))

for entry in manifest["entries"]:
    print("entry", entry["name"])
    for parameter in entry["parameters"]:
        print("  parameter", json.dumps(parameter, sort_keys=True))
    for variant in entry["variants"]:
        print("  variant", variant.pop("tier"), variant.pop("target"))
        requirements = variant.pop("requirements")
        for key, value in sorted((variant | requirements).items()):
            print(f"    {key}: {json.dumps(value, sort_keys=True)}")
