"""Takes bundles apart, and puts several together as one."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .._core.errors import CompileError

type Json = dict[str, Any]

MANIFEST = "manifest.json"
_SEAL_PREFIX = b"iron:"
_SEAL_SIZE = len(_SEAL_PREFIX) + 8


@dataclass
class Contents:
    manifest: Json
    modules: dict[str, bytes] = field(default_factory=dict)


def unpack(bundle: bytes) -> Contents:
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    return Contents(json.loads(files.pop(MANIFEST)), files)


def merge(parts: Iterable[Contents]) -> Contents:
    """Entries of one name become one, which keeps the order of their variants. Uses up `parts`."""
    entries: dict[str, Json] = {}
    variants: dict[str, dict[str, Json]] = {}
    formats: dict[str, Json] = {}
    merged = Contents({})
    for part in parts:
        merged.manifest |= part.manifest
        merged.modules |= part.modules
        for format in part.manifest.get("formats", ()):
            if formats.setdefault(format["name"], format) != format:
                raise CompileError(f"two different formats are named {format['name']}")
        for entry in part.manifest["entries"]:
            _merge_signature(entries.setdefault(entry["name"], entry), entry)
            for variant in entry.get("variants", ()):
                behaviour = json.dumps(_without(variant, "target", "tuning"), sort_keys=True)
                variants.setdefault(entry["name"], {}).setdefault(behaviour, variant)
    for name, distinct in variants.items():
        entries[name]["variants"] = list(distinct.values())
    merged.manifest["checksums"] = {path: zlib.crc32(code) for path, code in merged.modules.items()}
    merged.manifest["entries"] = sorted(entries.values(), key=lambda e: e.get("private", False))
    if formats:
        merged.manifest["formats"] = list(formats.values())
    return merged


def pack(contents: Contents) -> bytes:
    """Equal contents give equal bytes."""
    # Indentation would add half again to the text that every application must inflate and read.
    text = json.dumps(contents.manifest, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    files = {MANIFEST: text.encode() + b"\n", **dict(sorted(contents.modules.items()))}
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in files.items():
            member = zipfile.ZipInfo(name, date_time=(2000, 1, 15, 12, 0, 0))
            member.create_system, member.external_attr = 3, 0o100644 << 16  # A plain Unix file.
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
        archive.comment = bytes(_SEAL_SIZE)
    body = stream.getvalue()[:-_SEAL_SIZE]
    return body + _seal(body)


def _seal(body: bytes) -> bytes:
    """The checksum that lets the runtime leave modules packed until it needs them."""
    return _SEAL_PREFIX + b"%08x" % zlib.crc32(body)


def _merge_signature(entry: Json, other: Json) -> None:
    def signature(of: Json) -> Json:
        parameters = [_without(parameter, "values") for parameter in of["parameters"]]
        return _without(of, "variants") | {"parameters": parameters}

    if signature(entry) != signature(other):
        raise CompileError(f"two entries named {entry['name']} have different signatures")
    for parameter, more in zip(entry["parameters"], other["parameters"], strict=True):
        if "values" in parameter:
            # By their text, since Python holds 1, 1.0 and True equal.
            values = {repr(value): value for value in parameter["values"] + more["values"]}
            parameter["values"] = list(values.values())


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}
