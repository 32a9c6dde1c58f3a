"""Takes bundles apart and puts them together with Python's own ZIP code, whatever they hold."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any


@dataclass
class Contents:
    manifest: dict[str, Any]
    modules: dict[str, bytes]


def unpack(bundle: bytes) -> Contents:
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return Contents(json.loads(files.pop("manifest.json")), files)


def pack(contents: Contents) -> bytes:
    """With the seal that docs/bundle-format.md describes."""
    stream, blank = io.BytesIO(), b"iron:00000000"
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(contents.manifest))
        for name, data in contents.modules.items():
            archive.writestr(name, data)
        archive.comment = blank
    body = stream.getvalue().removesuffix(blank)
    return body + b"iron:%08x" % zlib.crc32(body)
