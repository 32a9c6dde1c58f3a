"""Checks the ggml back end on lavapipe, with Debian's builds of ggml's and llama.cpp's tests."""

import argparse
import random
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checkout import BUILD, ROOT, job_count
from debian_packages import VERSION, SetupError
from make_ggml import BUNDLE, PLUGIN, make_bundle, make_plugin
from peers.debian_ggml import SOURCE, installed_ggml
from peers.ggml_host import Case, Host

MAIN_OPS = "MUL_MAT MUL_MAT_ID FLASH_ATTN_EXT ROPE GET_ROWS SET_ROWS CPY SOFT_MAX RMS_NORM"
LEAST_SHARE_OF_MAIN_OPS, LEAST_SHARE = 0.9, 0.7
SAMPLE_TYPES = ("q4_0", "q8_0")
_CASES_A_RUN = 300
"""They are named in one argument, whose length Linux limits."""
_LARGEST_SAMPLED_SIZE = 2100


def has_coverage(own: set[Case], peer: set[Case]) -> bool:
    wanted, served = (Counter(op for op, _ in cases) for cases in (peer, peer & own))
    shares = [(op, served[op] / wanted[op], LEAST_SHARE_OF_MAIN_OPS) for op in MAIN_OPS.split()]
    shares.append(("all ops", served.total() / wanted.total(), LEAST_SHARE))
    for name, share, least in shares:
        print(f"{name}: {share:.1%} of the cases that ggml's Vulkan accepts; {least:.0%} wanted")
    return all(share >= least for _, share, least in shares)


def sample_of(cases: set[Case], each: int, seed: int) -> list[Case]:
    """So many small cases of every op, and four times as many of the main ones."""
    by_op, rng = defaultdict(list), random.Random(seed)
    for op, parameters in sorted(cases):
        sizes = map(int, re.findall(r"(?<![.\d])\d+(?![.\d])", parameters))
        if max(sizes, default=0) <= _LARGEST_SAMPLED_SIZE:
            by_op[op].append((op, parameters))
    counts = {op: each * (4 if op in MAIN_OPS.split() else 1) for op in by_op}
    return [
        case for op, own in by_op.items() for case in rng.sample(own, min(counts[op], len(own)))
    ]


def passes_ops(host: Host, cases: Sequence[Case] | None, **settings: str) -> bool:
    """With no `cases` it runs all, those of several nodes too, which `support` does not list."""

    def run(options: Sequence[str]) -> bool:
        done = host.run(host.program("test-backend-ops"), "-b", "Iron0", *options, **settings)
        lines = re.sub(r"\x1b\[[\d;]*m", "", done.stdout).splitlines()
        passed = sum(line.endswith("): OK") for line in lines)
        print(f"test-backend-ops: {passed} cases passed", flush=True)
        if is_failure := done.returncode != 0 or passed == 0:
            others = (line for line in lines if not re.search(r"\): (OK|not supported)", line))
            print(*others, done.stderr, sep="\n")
        return not is_failure

    if cases is None:
        return run(["-j", str(job_count())])
    names = [f"{op}({parameters})" for op, parameters in cases]
    count = max(job_count(), len(names) // _CASES_A_RUN + 1)
    with ThreadPoolExecutor(job_count()) as pool:
        return all([*pool.map(run, (["-o", ",".join(names[at::count])] for at in range(count)))])


def passes_own_tests(host: Host, is_sample: bool) -> bool:
    options = ["--ignore", str(ROOT / "test" / "ggml" / "test_llama.py")] if is_sample else []
    command = [sys.executable, "-m", "pytest", "--quiet", str(ROOT / "test" / "ggml"), *options]
    done = host.run(*command, IRON_TEST_GGML=str(host.root))
    print(done.stdout + done.stderr * (done.returncode != 0), end="", flush=True)
    return done.returncode == 0


def check_sample(root: Path, seed: int) -> list[bool]:
    """A bundle for the floor alone takes a tenth of the time to build."""
    folder = BUILD / "ggml-sample"
    folder.mkdir(exist_ok=True)
    make_bundle(folder / BUNDLE.name, ["floor"], SAMPLE_TYPES)
    host = Host(root, Path(shutil.copy(PLUGIN, folder)))
    settings = {"IRON_PROFILE": "floor", "IRON_VALIDATE": "1"}
    cases = sample_of(host.accepted(**settings), 1, seed)
    return [passes_ops(host, cases, **settings), passes_own_tests(host, is_sample=True)]


def check_whole(root: Path, seed: int) -> list[bool]:
    make_bundle(BUNDLE, ["vulkan"])
    host, floor = Host(root, PLUGIN), {"IRON_PROFILE": "floor", "IRON_VALIDATE": "1"}
    return [
        has_coverage(host.accepted(), Host(root).accepted()),
        passes_own_tests(host, is_sample=False),
        passes_ops(host, sample_of(host.accepted(**floor), 8, seed), **floor),
        passes_ops(host, None),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", action="store_true", help="a small bundle, and a few cases")
    parser.add_argument("--seed", type=int, default=1, help="which cases a sample has")
    options = parser.parse_args()
    try:
        root = installed_ggml()
    except SetupError as error:
        print(f"skipped, since Debian's ggml cannot be had: {error}")
        return 0
    print(f"ggml {(root / VERSION).read_text()}", flush=True)
    try:
        make_plugin(root / SOURCE)
        return (
            0 if all((check_sample if options.sample else check_whole)(root, options.seed)) else 1
        )
    except (SetupError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
