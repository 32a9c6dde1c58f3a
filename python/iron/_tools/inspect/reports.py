"""What a bundle holds, what a call of it gets, and what the compiler made of a kernel."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ... import _ironrt
from ..._core.annotations import option_of
from ..._core.cases import Case
from ..._core.errors import ArgumentError, BundleError, DeviceError
from ..._core.precision import precision_in
from ..._jit.case import completed
from ..._jit.cases import shaped
from ..._jit.kernel import Kernel
from ..._jit.module_packs import Packed, pack_of, read_pack
from ..._jit.packing import MANIFEST, Json
from ..._runtime.device import Device
from .calls import filled, imagine_call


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
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        # Other tools write backslashes, or zip the folder along with its contents.
        files = {each.filename.replace("\\", "/"): each for each in self._zip.infolist()}
        root = min((n for n in files if n.rpartition("/")[2] == MANIFEST), key=len)
        self.files = {n.removeprefix(root.removesuffix(MANIFEST)): f for n, f in files.items()}
        self._packs: dict[str, dict[str, Packed]] = {}

    def module(self, variant: Json) -> bytes:
        if (pack := pack_of(variant["module"])) is None:
            return self._zip.read(self.files[variant["module"]])
        from ... import _compiler

        return _compiler.decode_module(self._packed(pack, variant["module"]).code)

    def _packed(self, pack: str, path: str) -> Packed:
        if pack not in self._packs:
            try:
                self._packs[pack] = read_pack(pack, self._zip.read(self.files[pack]))
            except (zipfile.BadZipFile, zlib.error) as error:
                raise BundleError(f"cannot read {pack}: {error}") from None
        if path not in self._packs[pack]:
            raise BundleError(f"the bundle is damaged: {pack} lacks {path}")
        return self._packs[pack][path]

    def variant(self, entry: str, index: int) -> Json:
        """As in the manifest, with its index and its module's size."""
        variant: Json = {"index": index} | self.entries[entry]["variants"][index]
        if pack := pack_of(variant.get("module", "")):
            (size, code), file = self._packed(pack, variant["module"]), self.files[pack]
            share = len(code) * file.compress_size // file.file_size
            variant |= {"module_bytes": size, "packed_bytes": share}
        elif "module" in variant:
            file = self.files[variant["module"]]
            variant |= {"module_bytes": file.file_size, "packed_bytes": file.compress_size}
        return variant


def open_archive(path: Path) -> Archive:
    if not path.is_file():
        raise ArgumentError(f"there is no file {path}")
    bundle = _ironrt.Bundle.load_file(os.fsencode(path))
    try:
        return Archive(bundle, path.read_bytes())
    except zipfile.BadZipFile as error:
        raise BundleError(f"{path}: {error}") from None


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
    from .recording import Recorded  # Imported late, since it loads the compiler.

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
    from ... import _compiler

    try:
        return _compiler.disassemble(archive.module(variant))
    except (ValueError, RuntimeError, zipfile.BadZipFile) as error:
        raise BundleError(f"cannot disassemble {variant['module']}: {error}") from None
