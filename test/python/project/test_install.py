"""The CMake package, as an application outside the tree uses it."""

import json
import os
import re
import runpy
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import processes
from processes import ROOT

BUILD = ROOT / "build"
pytestmark = pytest.mark.skipif(not (BUILD / "CPackConfig.cmake").exists(), reason="needs build/")

# The environment's loader and lavapipe, with the libstdc++ they need, stand in for a driver.
DRIVER = ":".join(f"{sys.prefix}/lib/{name}" for name in ("libstdc++.so.6", "libvulkan.so.1"))


def output_of(*command, **settings):
    result = processes.run(*command, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def runtime_in(prefix):
    return next(prefix.glob("lib*/libironrt.so.1"))


def exports_of(library):
    return set(output_of("llvm-nm", "-Dj", "--defined-only", library).split())


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """CPack's archive, unpacked where it was never meant to be."""
    folder = tmp_path_factory.mktemp("package")
    output_of("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (archive,) = folder.glob("iron-*.tar.gz")
    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter="data")
    return (folder / archive.name.removesuffix(".tar.gz")).rename(folder / "moved here")


def test_install_gives_the_same_files(package, tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path)
    assert files_in(tmp_path) == files_in(package)
    assert files_in(package / "bin") == {"iron-compile", "iron-opt", "iron-run"}
    assert files_in(package / "include") == files_in(ROOT / "runtime" / "include")


def test_binaries_need_nothing_of_the_toolchain(package):
    link_problems = runpy.run_path(ROOT / "utils" / "portability.py")["link_problems"]
    binaries = [*package.glob("bin/*"), *package.rglob("*.so*")]
    carried = {binary.name for binary in binaries}
    assert [problem for binary in binaries for problem in link_problems(binary, carried)] == []


def test_the_runtime_exports_just_its_api(package):
    headers = "".join(path.read_text() for path in package.glob("include/iron/*.h"))
    declared = set(re.findall(r"^IRON_API[^;(]*\b(iron_\w+)\(", headers, re.MULTILINE))
    assert exports_of(runtime_in(package)) == declared


def test_tools(package, tmp_path, rng):
    x, w = (rng.integers(-4, 4, shape).astype(np.float16) for shape in ((5, 19), (7, 19)))
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "w.npy", w)
    for tool, *arguments in (
        ["iron-opt", ROOT / "test" / "Inputs" / "linear.mlir", "-o", "k.mlir"],
        ["iron-compile", "k.mlir", "-o", "k.vkpack", "--target", "floor"],
        ["iron-run", "k.vkpack", "linear", "x=x.npy", "w=w.npy", "y=y.npy"],
    ):
        output_of(package / "bin" / tool, *arguments, cwd=tmp_path, LD_PRELOAD=DRIVER)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), x @ w.T)


@pytest.fixture
def project(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "installed", tmp_path / "my application")
    shutil.copy(ROOT / "test" / "Inputs" / "linear.mlir", folder)
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(("generator", "tool"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_bundles_follow_their_sources(generator, tool, package, project, tmp_path):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    build = tmp_path / "its build"
    output_of(
        "cmake", "-S", project, "-B", build, "-G", generator, f"-DCMAKE_PREFIX_PATH={package}"
    )

    def rebuilt():
        log = output_of("cmake", "--build", build)
        return set(re.findall(r"Building the Iron bundle (\w+)", log))

    def result():
        return output_of(build / "application", LD_PRELOAD=DRIVER).strip()

    assert (rebuilt(), result()) == ({"kernels", "from_mlir"}, "64 66 68")
    assert (build / "bundles" / "linear.vkpack").is_file()
    assert rebuilt() == set()

    edit(project / "helpers" / "steps.py", "x * 2", "x * 10")
    assert (rebuilt(), result()) == ({"kernels"}, "64 74 84")

    # It is new to the build, but older than the bundle.
    tuning = project / "kernels.tuning.json"
    variants = [{"tuning": {"B": 32}, "shapes": [{}]}]
    table = dict(
        kernel="count", family="lavapipe", tier="coopmat2", constants={}, variants=variants
    )
    tuning.write_text(json.dumps({"tuning_version": 1, "tables": [table]}))
    os.utime(tuning, (1e9, 1e9))
    assert (rebuilt(), result()) == ({"kernels", "from_mlir"}, "32 42 52")

    edit(tuning, "32", "64")
    edit(project / "linear.mlir", "@linear", "@renamed")
    assert (rebuilt(), result()) == ({"kernels", "from_mlir"}, "64 74 84")

    # Files that the last build read may go.
    tuning.unlink()
    shutil.rmtree(project / "helpers")
    edit(project / "kernels.py", "from helpers.steps import step", "")
    edit(project / "kernels.py", "step(", "-(")
    assert (rebuilt(), result()) == ({"kernels", "from_mlir"}, "64 63 62")
    assert rebuilt() == set()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("kernels.py HEADRE k.h", "unknown arguments: HEADRE"),
        ("kernels.py EMBED", "EMBED needs HEADER"),
        ("linear.mlir HEADER k.h", "needs a Python source"),
    ],
)
def test_wrong_calls_of_iron_add_bundle(arguments, message, package, project):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(Wrong NONE)\n"
        f"find_package(Iron REQUIRED)\niron_add_bundle(k {arguments})\n"
    )
    folder = runtime_in(package).parent / "cmake" / "Iron"
    result = processes.run("cmake", "-B", "build", "-GNinja", f"-DIron_DIR={folder}", cwd=project)
    assert result.returncode == 1
    assert message in " ".join(result.stderr.split())


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
def test_pkg_config(package, project):
    libraries = runtime_in(package).parent
    flags = output_of(
        "pkg-config", "--cflags", "--libs", "iron", PKG_CONFIG_PATH=libraries / "pkgconfig"
    )
    build = [
        "kernels.py",
        "-o",
        "k.vkpack",
        "--header",
        "kernels.h",
        "--embed",
        "--target",
        "floor",
    ]
    output_of("iron", "build", *build, cwd=project)
    output_of("clang", "main.c", *shlex.split(flags), cwd=project)
    printed = output_of(project / "a.out", LD_PRELOAD=DRIVER, LD_LIBRARY_PATH=libraries)
    assert printed == "64 66 68\n"


def test_the_runtime_builds_alone(package, tmp_path):
    build, prefix = tmp_path / "build", tmp_path / "prefix"
    settings = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("LLVM", "MLIR", "Python")]
    # With the tree's flags, ccache already has every object.
    settings += [
        f"-DCMAKE_PROJECT_INCLUDE={ROOT}/utils/cmake/IronFlags.cmake",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
    ]
    output_of("cmake", "-S", ROOT / "runtime", "-B", build, "-GNinja", *settings)
    output_of("cmake", "--build", build)
    output_of("cmake", "--install", build, "--prefix", prefix)
    for_tools = {
        name for name in files_in(package) if re.match(r"bin/|lib\w*/iron/(?!libminizip)", name)
    }
    assert files_in(prefix) == files_in(package) - for_tools
    assert exports_of(runtime_in(prefix)) == exports_of(runtime_in(package))
