"""Writes the SPIR-V of a bundle's first public variant to standard output."""

import json
import sys
import zipfile

with zipfile.ZipFile(sys.argv[1]) as bundle:
    entries = json.loads(bundle.read("manifest.json"))["entries"]
    public = next(entry for entry in entries if not entry.get("private"))
    sys.stdout.buffer.write(bundle.read(public["variants"][0]["module"]))
