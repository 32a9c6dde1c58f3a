"""Writes a command's files whole, or not at all."""

import secrets
from pathlib import Path

from .._errors import ArgumentError


def check_writable(output: Path) -> None:
    """For use before the work, so that a slip costs no wait."""
    if not output.parent.is_dir():
        raise ArgumentError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and not output.is_file():
        raise ArgumentError(f"cannot write {output}: it is not a plain file")


def write_atomically(files: dict[Path, bytes]) -> None:
    """Replaces none until all are written."""
    partials = {
        path: path.resolve().with_name(f".iron-{secrets.token_hex(8)}.tmp") for path in files
    }
    try:
        for path, partial in partials.items():
            partial.write_bytes(files[path])
        for path, partial in partials.items():
            partial.replace(path.resolve())
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for partial in partials.values():
            partial.unlink(missing_ok=True)
