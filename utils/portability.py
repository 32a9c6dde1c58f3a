"""Whether a binary that we ship would load on another machine."""

import re
import subprocess
from pathlib import Path

SYSTEM_LIBRARIES = re.compile(r"(lib(c|m|dl|rt|z|pthread|gcc_s|stdc\+\+)|ld-linux-x86-64)\.so\.\d")
# Ubuntu 22.04, Debian 12 and RHEL 9 all have these.
NEWEST_SYMBOLS = {"GLIBC": (2, 28), "GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13)}


def link_problems(binary: Path, carried: set[str]) -> list[str]:
    dump = subprocess.check_output(["llvm-readelf", "--dynamic", "-V", binary], text=True)
    problems = [
        f"needs {name}, which is neither in the package nor on every system"
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dump)
        if name not in carried and not SYSTEM_LIBRARIES.fullmatch(name)
    ]
    problems += [
        f"searches {folder}, outside the package"
        for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dump)
        for folder in folders.split(":")
        if not folder.startswith("$ORIGIN")
    ]
    problems += [
        f"needs {family}_{version}, which is too new"
        for family, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI)_([\d.]+)", dump)
        if tuple(map(int, version.split("."))) > NEWEST_SYMBOLS[family]
    ]
    return [f"{binary.name} {problem}" for problem in problems]
