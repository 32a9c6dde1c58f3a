"""Writes a command's files whole or not at all, and never over what it reads."""

import contextlib
import os
import secrets
import shutil
import signal
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..._core.errors import ArgumentError

type Roles = Iterable[tuple[str, Path]]
"""Files, each after what a message calls it."""


def check_outputs(outputs: Mapping[str, Path | None], inputs: Roles = ()) -> None:
    """Refuses one that cannot be written, or that is an input or another output by any name."""
    taken = {_identity(path): (role, path) for role, path in reversed([*inputs])}
    for role, output in outputs.items():
        if output is None:
            continue
        check_writable(output)
        if output.is_char_device():  # Any number may go to /dev/null.
            continue
        if (identity := _identity(output)) in taken:
            other, path = taken[identity]
            raise ArgumentError(f"{role}, {output}, would overwrite {other}, {path}")
        taken[identity] = role, output


def check_writable(output: Path) -> None:
    """For use before the work, so that a slip costs no wait."""
    try:
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            output.stat()
    except OSError as error:
        raise ArgumentError(f"cannot write {output}: {error.strerror}") from None
    folder = output.resolve().parent if output.is_symlink() else output.parent
    if output.is_dir() or (output.exists() and not output.is_file() and not is_stream(output)):
        fault = "it is not a plain file"
    elif output.exists() and not os.access(output, os.W_OK):
        fault = "it is read-only"
    elif is_stream(output):
        return
    elif not folder.is_dir():
        fault = f"there is no folder {folder}"
    elif not os.access(folder, os.W_OK):
        fault = f"the folder {folder} is read-only"
    else:
        return
    raise ArgumentError(f"cannot write {output}: {fault}")


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open file such as /dev/stdout."""
    while path.is_symlink():
        if path.parent.resolve().is_relative_to("/proc"):
            return True
        path = path.parent / path.readlink()
    return path.is_fifo() or path.is_char_device()


def write_atomically(files: Mapping[Path, bytes]) -> None:
    """Replaces none until all are written. A link stays a link, and a stream is appended to."""
    partials: dict[Path, Path] = {}
    sys.stdout.flush()
    for path in filter(is_stream, files):  # These may block, so a signal must get through.
        with _blaming(path), path.open("ab") as stream:
            stream.write(files[path])
    with _holding_signals():
        try:
            for path in (path for path in files if not is_stream(path)):
                partials[path] = path.resolve().with_name(f".iron-{secrets.token_hex(8)}.tmp")
                with _blaming(path):
                    _write_like(path, partials[path], files[path])
            for path, partial in partials.items():
                with _blaming(path):
                    partial.replace(path.resolve())
        finally:
            for partial in partials.values():
                partial.unlink(missing_ok=True)


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _write_like(old: Path, new: Path, data: bytes) -> None:
    """It gets the owner and permissions of `old`, if there is one, and is private until then."""
    status = old.stat() if old.exists() else None
    mode = 0o600 if status else 0o666
    with open(os.open(new, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
    if status is None:
        return
    # Only root can give a file away, and only a member can give it to a group.
    with contextlib.suppress(OSError):
        os.chown(new, -1, status.st_gid)
        os.chown(new, status.st_uid, -1)
    with contextlib.suppress(OSError):  # Its folder may have given it a list that `old` lacks.
        os.removexattr(new, "system.posix_acl_access")
    with contextlib.suppress(PermissionError):  # Some file systems have no permissions.
        if new.stat().st_gid == status.st_gid:
            shutil.copystat(old, new)
            os.utime(new)
        else:
            new.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None


@contextlib.contextmanager
def _holding_signals() -> Iterator[None]:
    """A mask would not do, since another thread would then get the signal."""
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda arrived, _: held.append(arrived))
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for arrived in held:
            signal.raise_signal(arrived)
