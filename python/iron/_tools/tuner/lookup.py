"""Asks the linker which tables serve a kernel, so that the tuner starts from what calls get."""

import dataclasses
import json
import os

from ... import _compiler
from ..._core.annotations import setting_of
from ..._core.definition import Definition
from ..._core.signature import Settings
from ..._jit.tuning import Tunings, subject_of
from .file import table_of, text_of
from .table import Config, Table


def serving_tables(
    kernel: Definition, constants: Settings, target: str, tunings: Tunings
) -> list[Table]:
    """In the order to try them, and with only the shapes that each serves."""
    subject = subject_of(kernel, constants)
    found, warnings = _compiler.find_tables(subject, os.fsencode(target), tunings.options())
    for warning in warnings:
        tunings.warn(warning)
    tables = []
    for text, served in found:
        table = table_of(json.loads(text))
        variants = [
            dataclasses.replace(tuned, boxes=boxes)
            for tuned, boxes in zip(table.variants, served, strict=True)
            if boxes
        ]
        tables.append(dataclasses.replace(table, variants=variants))
    return tables


def tuning_of(kernel: Definition, config: Config) -> Settings | None:
    """Its values as the kernel sees them. None if the kernel, as exported, lacks one."""
    wanted = dict(config.tuning)
    tuning = {
        name: value
        for name, listed in kernel.tunes.items()
        for value in listed
        if setting_of(value) == wanted.get(name)
    }
    return tuning if tuning.keys() == kernel.tunes.keys() == wanted.keys() else None


def mismatch(table: Table, kernel: Definition) -> str | None:
    """How the kernel has changed since it was tuned."""
    return _compiler.find_mismatch(subject_of(kernel, {}), text_of([table]))


def supersedes(new: Table, old: Table, kernel: Definition) -> bool:
    """Whether `old` is for the same calls, even if the kernel has since gained or lost a constant.

    If it stayed, it would hide `new` or be warned of for ever.
    """
    if any(getattr(new, n) != getattr(old, n) for n in ("kernel", "family", "tier", "is_fast")):
        return False
    if any(old.constants.get(name, value) != value for name, value in new.constants.items()):
        return False
    return old.constants.keys() >= new.constants.keys() or mismatch(old, kernel) is not None
