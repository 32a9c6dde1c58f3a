"""Builds the runtime for other systems, with each cross compiler that is installed.

It runs nothing that it builds. Start it under utils/run, which has the headers.
"""

import argparse
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, ROOT, job_count


@dataclass(frozen=True)
class System:
    name: str
    processor: str
    compilers: tuple[str, ...]
    """Best first."""
    debian_package: str

    def find_compiler(self) -> str | None:
        return next(filter(shutil.which, self.compilers), None)


SYSTEMS = {
    # Before GCC 13, only MinGW's POSIX flavour has std::mutex.
    "windows": System(
        "Windows",
        "x86_64",
        ("x86_64-w64-mingw32-g++-posix", "x86_64-w64-mingw32-g++"),
        "g++-mingw-w64-x86-64-posix",
    ),
    "aarch64": System("Linux", "aarch64", ("aarch64-linux-gnu-g++",), "g++-aarch64-linux-gnu"),
}


def build(name: str, compiler: str, build_type: str, zlib: Path) -> bool:
    folder = BUILD / f"runtime-{name}"
    settings = {
        "CMAKE_SYSTEM_NAME": SYSTEMS[name].name,
        "CMAKE_SYSTEM_PROCESSOR": SYSTEMS[name].processor,
        "CMAKE_C_COMPILER": compiler.replace("g++", "gcc"),
        "CMAKE_CXX_COMPILER": compiler,
        "CMAKE_BUILD_TYPE": build_type,
        "IRON_ZLIB_SOURCE": zlib.resolve(),
    }
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    commands = (
        ["cmake", "-S", str(ROOT / "runtime"), "-B", str(folder), "-G", "Ninja", *definitions],
        ["cmake", "--build", str(folder), "-j", str(job_count()), "--", "-k", "0"],
    )
    return all(subprocess.run(command).returncode == 0 for command in commands)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="*", metavar="SYSTEM", help=" or ".join(SYSTEMS))
    parser.add_argument("--quick", action="store_true", help="do not optimise")
    parser.add_argument("--zlib", type=Path, required=True, help="the folder of zlib's source")
    options = parser.parse_args()
    if not (options.zlib / "contrib" / "minizip" / "unzip.c").is_file():
        parser.error(f"{options.zlib} is not zlib's source: it has no contrib/minizip/unzip.c")
    for name in options.systems:
        if name not in SYSTEMS:
            parser.error(f"there is no system {name!r}; the systems are {', '.join(SYSTEMS)}")

    verdicts, results = [], []
    for name in options.systems or SYSTEMS:
        system = SYSTEMS[name]
        if compiler := system.find_compiler():
            results.append(
                build(name, compiler, "None" if options.quick else "Release", options.zlib)
            )
            verdict = f"built in build/runtime-{name}" if results[-1] else "FAILED"
        else:
            verdict = f"needs {system.compilers[-1]} (on Debian, {system.debian_package})"
            if options.systems:
                results.append(False)
        verdicts.append(f"{name:<10}{verdict}")
    print("", *verdicts, sep="\n")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
