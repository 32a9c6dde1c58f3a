"""utils/run, on a toy project and with a stand-in for the package manager."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import processes

INSTALLER = """#!/bin/sh
while [ "$1" != --prefix ]; do shift; done
echo made >>"$HOME/installs"
test ! -e "$2" || exit 3
mkdir -p "$2/bin"
sleep 0.2
test -z "$BREAK_INSTALL"
"""

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(Toy NONE)
add_custom_command(OUTPUT copied DEPENDS source COMMAND grep good ${PROJECT_SOURCE_DIR}/source
                   COMMAND touch copied VERBATIM)
add_custom_target(toy ALL DEPENDS copied)
"""


class Checkout:
    def __init__(self, home):
        self.home = home
        self.root = home / "a checkout"
        (self.root / "utils").mkdir(parents=True)
        shutil.copy(processes.ROOT / "utils" / "run", self.root / "utils")
        (self.root / "utils" / "environment.yml").write_text("name: toy\n")
        (self.root / "utils" / "choose_drivers.py").write_text("print('CHOSEN=a driver')\n")
        (self.root / "CMakeLists.txt").write_text(PROJECT)
        (self.root / "source").write_text("good\n")
        (home / "bin").mkdir()
        (home / "bin" / "micromamba").write_text(INSTALLER)
        (home / "bin" / "micromamba").chmod(0o755)

    def run(self, *command, **settings):
        settings.setdefault("PATH", f"{self.home / 'bin'}:{os.environ['PATH']}")
        script = self.root / "utils" / "run"
        return processes.run(
            script, *command, cwd=self.home, HOME=self.home, XDG_CACHE_HOME=None, **settings
        )

    def installs(self):
        return len((self.home / "installs").read_text().split())


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_a_second_run_is_quiet_and_passes_everything_through(checkout):
    first = checkout.run("true")
    assert (first.returncode, first.stdout) == (0, ""), first.stderr
    second = checkout.run("sh", "-c", 'echo "$PWD|$1|$CHOSEN"; exit 7', "sh", "a  *")
    assert (second.returncode, second.stderr) == (7, "")
    assert second.stdout == f"{checkout.home}|a  *|a driver\n"
    assert checkout.installs() == 1


def test_a_half_made_environment_is_made_again(checkout):
    broken = checkout.run("echo", "ran", BREAK_INSTALL=1)
    assert (broken.returncode, broken.stdout) == (1, "")
    assert checkout.run("echo", "ran").stdout == "ran\n"
    assert checkout.installs() == 2


def test_a_changed_environment_file_gets_a_new_environment(checkout):
    before = checkout.run("printenv", "CONDA_PREFIX").stdout
    (checkout.root / "utils" / "environment.yml").write_text("name: other\n")
    after = checkout.run("printenv", "CONDA_PREFIX")
    assert after.stdout not in ("", before)
    assert "configuring" in after.stderr


def test_concurrent_runs_set_up_once(checkout):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: checkout.run("true"), range(3)))
    assert [result.returncode for result in results] == [0, 0, 0]
    assert sum("configuring" in result.stderr for result in results) == 1
    assert checkout.installs() == 1


def test_the_command_holds_no_lock(checkout):
    assert checkout.run("flock", "--nonblock", checkout.root / "build/lock", "true").returncode == 0


def test_a_failed_build_runs_nothing(checkout):
    (checkout.root / "source").write_text("bad\n")
    result = checkout.run("echo", "ran")
    assert (result.returncode, result.stdout) == (1, "")
    assert "the build failed" in result.stderr


def test_with_no_package_manager_it_says_how_to_get_one(checkout):
    tools = checkout.home / "bare"
    tools.mkdir()
    for name in ("bash", "dirname", "readlink", "sha256sum", "uname"):
        (tools / name).symlink_to(Path(shutil.which(name)))
    result = checkout.run("true", PATH=tools, MAMBA_EXE=None, CONDA_EXE=None)
    assert result.returncode == 1
    assert "micromamba-installation" in result.stderr
