"""Unpacks Mesa from Debian's packages into the cache folder. It needs apt, but no root."""

import os
import sys
import tarfile
from pathlib import Path

from debian_packages import LIBRARIES, VERSION, installed, private_apt, run

COMPILER = Path("compile_module")

_SUITE = "trixie"
_BACKPORTS = f"{_SUITE}-backports"
_PACKAGES = ["mesa-vulkan-drivers", "mesa-drm-shim", "libvulkan1", "libdrm-dev"]
_COMPILER_SOURCE = Path(__file__).with_name("compile_module.c")
# The environment's compiler would bind the shim to the environment's C library.
_CC = "/usr/bin/cc"

_SHIM_FOLDERS = (
    "include/",
    "src/c11/",
    "src/compiler/",
    "src/drm-shim/",
    "src/intel/",
    "src/util/",
)
_SHIM_UTILITIES = (
    "anon_file futex hash_table log os_file os_misc parson ralloc set simple_mtx u_call_once "
    "u_debug u_process vma"
)
_SHIM_SOURCES = [
    "intel/tools/intel_noop_drm_shim",
    "intel/dev/intel_debug",
    "intel/dev/intel_device_info",
    "intel/dev/i915/intel_device_info",
    "intel/dev/intel_wa",
    "intel/dev/serialize",
    "drm-shim/device",
    "drm-shim/drm_shim",
    "c11/impl/threads_posix",
    "c11/impl/time",
    *(f"util/{name}" for name in _SHIM_UTILITIES.split()),
]
_SHIM_FEATURES = "ENDIAN_H LIBDRM LINUX_FUTEX_H MEMFD_CREATE PTHREAD SECURE_GETENV STRUCT_TIMESPEC"


def installed_mesa() -> Path:
    """The folder that holds Mesa's files as a root would. The first call fills it."""
    return installed("Mesa", [Path(__file__), _COMPILER_SOURCE], "400 MB", _install)


def _install(root: Path, work: Path) -> None:
    _download(work)
    for package in [*work.glob("*.deb"), *work.glob("archives/*.deb")]:
        run(["dpkg", "-x", package, root], work)
    _build_intel_shim(root, work)
    headers, loader = Path(sys.prefix, "include"), root / LIBRARIES / "libvulkan.so.1"
    flags: list[str | Path] = ["-idirafter", headers, "-Wl,--allow-shlib-undefined"]
    run([_CC, *flags, _COMPILER_SOURCE, loader, "-o", root / COMPILER], work)
    drivers = next(work.glob("archives/mesa-vulkan-drivers_*"))
    (root / VERSION).write_text(run(["dpkg-deb", "--field", drivers, "Version"], work).strip())


def _download(work: Path) -> None:
    apt = private_apt(work, [("deb", _SUITE), ("deb", _BACKPORTS), ("deb-src", _BACKPORTS)])
    apt += ["--download-only", "--target-release", _BACKPORTS]
    run([*apt, "install", "--no-install-recommends", *_PACKAGES], work)
    run([*apt, "download", "python3-mako", "python3-markupsafe"], work)
    run([*apt, "source", "mesa"], work)


def _build_intel_shim(root: Path, work: Path) -> None:
    """Debian ships the other shims only. Mesa's own build would need far more packages."""
    with tarfile.open(next(work.glob("mesa_*.orig.tar.xz"))) as archive:
        for member in archive:
            if member.isfile() and member.name.partition("/")[2].startswith(_SHIM_FOLDERS):
                archive.extract(member, work / "source", filter="data")
    (mesa,) = (work / "source").iterdir()
    mako = os.environ | {"PYTHONPATH": str(root / "usr/lib/python3/dist-packages")}
    for generator in (
        ["gen_wa_helpers.py", "mesa_defs.json", "intel_wa.h", "intel_wa.c"],
        ["intel_device_info_gen_h.py", "intel_device_info_gen.h"],
        ["intel_device_info_serialize_gen_c.py", "serialize.c"],
    ):
        run([sys.executable, *generator], mesa / "src/intel/dev", mako)
    command: list[str | Path] = [_CC, "-shared", "-fPIC", "-w", "-std=gnu11", "-fvisibility=hidden"]
    command += ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections,-z,defs"]
    command += ["-DNDEBUG", "-D_GNU_SOURCE", "-DHAVE_SYSCONF"]
    command += [f"-DHAVE_{feature}" for feature in _SHIM_FEATURES.split()]
    command += ["-Iinclude", "-Isrc", "-Isrc/intel", "-Isrc/intel/dev"]
    command += ["-I", root / "usr/include/libdrm", "-idirafter", root / "usr/include"]
    command += [f"src/{name}.c" for name in _SHIM_SOURCES]
    command += [root / LIBRARIES / "libdrm.so.2", "-Wl,--allow-shlib-undefined", "-lm"]
    run([*command, "-o", root / LIBRARIES / "libintel_noop_drm_shim.so"], mesa)
