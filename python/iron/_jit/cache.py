"""A folder of files that processes share. It only saves time, so no failure of it is an error."""

import contextlib
import hashlib
import os
import re
import tempfile
from pathlib import Path

_MAX_BYTES = 256 << 20
_MAX_FILES = 4096

_DIGEST_BYTES = hashlib.sha256().digest_size
_OWN_NAME = re.compile(r"[0-9a-f]{64}(\.\w+\.tmp)?")


def load(key: bytes) -> bytes | None:
    """What was stored under a SHA-256 digest, unless it is gone or damaged."""
    if (folder := _folder()) is None:
        return None
    path = folder / key.hex()
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    data = stored[_DIGEST_BYTES:]
    if stored[:_DIGEST_BYTES] != _checksum(key, data):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)  # The files that were used longest ago go first.
    return data


def store(key: bytes, data: bytes) -> None:
    if (folder := _folder()) is None:
        return
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, partial = tempfile.mkstemp(".tmp", f"{key.hex()}.", folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, data) + data)
            os.replace(partial, folder / key.hex())
        finally:
            Path(partial).unlink(missing_ok=True)
        _trim(folder)


def _folder() -> Path | None:
    if (chosen := os.environ.get("IRON_CACHE_DIR")) is not None:
        return Path(chosen, "kernels") if chosen else None
    base = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return base / "iron" / "kernels" if base.is_absolute() else None


def _checksum(key: bytes, data: bytes) -> bytes:
    return hashlib.sha256(key + data).digest()


def _trim(folder: Path) -> None:
    files = []
    for name in filter(_OWN_NAME.fullmatch, os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):  # Another process may be trimming too.
            status = (folder / name).stat()
            files.append((status.st_mtime_ns, status.st_size, name))
    total = 0
    for count, (_, size, name) in enumerate(sorted(files, reverse=True), 1):
        total += size
        if total > _MAX_BYTES or count > _MAX_FILES:
            (folder / name).unlink(missing_ok=True)
