"""What a bundle holds, what a call of it gets, and what the compiler made of a kernel."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ... import _compiler, _ironrt
from ..._core.annotations import option_of
from ..._core.cases import Case
from ..._core.errors import ArgumentError, BundleError, DeviceError
from ..._core.precision import precision_in
from ..._jit.case import completed
from ..._jit.cases import shaped
from ..._jit.kernel import Kernel
from ..._runtime.device import Device
from .calls import Json, filled, imagine_call
from .recording import Recorded


@dataclass(frozen=True)
class Profile:
    """Stands in for a device."""

    target: str
    tier: str | None


class Archive:
    """A bundle that the runtime has accepted."""

    def __init__(self, bundle: _ironrt.Bundle, data: bytes) -> None:
        self.bundle = bundle
        self.size = len(data)
        manifest = json.loads(bundle.manifest().removeprefix("\ufeff"))
        self.entries: dict[str, Json] = {entry["name"]: entry for entry in manifest["entries"]}
        self.formats: list[Json] = manifest.get("formats", [])
        try:
            _, self._modules = _compiler.read_bundle(data)
        except RuntimeError as error:
            raise BundleError(str(error)) from None

    def module(self, variant: Json) -> bytes:
        return self._modules[variant["module"]]

    def variant(self, entry: str, index: int) -> Json:
        """As in the manifest, with its index and its module's size."""
        variant: Json = {"index": index} | self.entries[entry]["variants"][index]
        if variant.get("module") in self._modules:
            variant["module_bytes"] = len(self.module(variant))
        return variant


def open_archive(path: Path) -> Archive:
    if not path.is_file():
        raise ArgumentError(f"there is no file {path}")
    return Archive(_ironrt.Bundle.load_file(os.fsencode(path)), path.read_bytes())


def entry_report(archive: Archive, name: str) -> Json:
    entry = archive.entries[name]
    variants = [archive.variant(name, index) for index in range(len(entry["variants"]))]
    return {"private": False} | entry | {"variants": variants}


def choice_report(
    archive: Archive, name: str, case: Case, chooser: Device | Profile, spirv: bool
) -> Json:
    """The runtime's own choice. Its `variant` is None if none fits."""
    case = filled(archive.entries[name], case)
    call = imagine_call(archive.bundle, archive.entries[name], case)
    try:
        if isinstance(chooser, Profile):
            selection = call.select_for_profile(os.fsencode(chooser.target), chooser.tier or "")
        else:
            selection = call.select(chooser.handle)
    except DeviceError as error:
        return refusal(case, str(error))
    kernels = []
    for entry, index, statistics in selection.steps():
        variant = archive.variant(entry, index)
        kernels.append({"entry": entry, "variant": variant, "statistics": json.loads(statistics)})
        if spirv:
            kernels[-1]["spirv"] = _disassembly(archive, variant)
    chosen = {"variant": selection.index, "explanation": selection.explanation}
    return {"case": case, **chosen, "kernels": kernels}


def refusal(case: Case, reason: str) -> Json:
    return {"case": case, "variant": None, "explanation": reason, "kernels": []}


def kernel_report(
    kernel: Kernel, shape: Case, chooser: Device | Profile, after: Sequence[str], spirv: bool
) -> Json:
    signature = kernel._definition.signature
    case = completed(kernel, shaped(kernel, shape))
    constants = {
        n: option_of(case[n]) if n in signature.dtype_vars else case[n] for n in signature.options
    }
    constants |= {**signature.unbound(constants), **precision_in(case)}
    target = chooser.target if isinstance(chooser, Profile) else chooser.info.target_json
    recorded = Recorded(kernel, constants, target, after)
    archive = Archive(_ironrt.Bundle.load_memory(recorded.bundle), recorded.bundle)
    choice = choice_report(archive, kernel._name, case, chooser, spirv)
    for step in choice["kernels"]:
        step |= recorded.details(step["entry"], archive.module(step["variant"]))
    return {"name": kernel._name, **choice}


def _disassembly(archive: Archive, variant: Json) -> str:
    try:
        return _compiler.disassemble(archive.module(variant))
    except (ValueError, RuntimeError) as error:
        raise BundleError(f"cannot disassemble {variant['module']}: {error}") from None
