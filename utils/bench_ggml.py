"""Times the ggml back end beside ggml's Vulkan one, with Debian's own benchmarks."""

import argparse
import json
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "examples" / "models"))

from bench_peers import MOST_COUNTED_RATIO
from debian_packages import SetupError
from make_ggml import PLUGIN
from peers.debian_ggml import installed_ggml
from peers.ggml_host import Host
from peers.language_models import MODELS
from peers.llama_bench import WEIGHTS, write_model
from peers.on_ggml import PATH_SETTINGS

NO_MATRIX_UNITS = {"IRON_PROFILE": "amd-rdna2"} | dict.fromkeys(PATH_SETTINGS["none"], "1")
_PROMPT, _DECODED, _DEPTH = 512, 128, 8192


def output_of(host: Host, program: str, arguments: Sequence[str], settings: dict[str, str]) -> str:
    done = host.run(host.program(program), *arguments, **settings)
    if done.returncode:
        raise SetupError(f"{program} failed on {host.device}:\n{done.stderr[-2000:]}")
    return done.stdout + done.stderr


def model_figures(
    host: Host, model: Path, shrink: int, settings: dict[str, str]
) -> dict[str, float]:
    """Tokens a second for each test, and the seconds and MiB that it takes to get one token."""

    def bench(*flags: str) -> str:
        common = ["-m", str(model), "-fa", "1", "-dev", host.device, "-o", "jsonl"]
        return output_of(host, "llama-bench", [*common, *flags], settings)

    figures = {}
    prompt, decoded, depth = (max(size // shrink, 1) for size in (_PROMPT, _DECODED, _DEPTH))
    for line in bench(*f"-p {prompt} -n {decoded} -d 0,{depth}".split()).splitlines():
        if line.startswith("{") and (row := json.loads(line)):
            test = f"pp{prompt}" if row["n_prompt"] else f"tg{decoded}"
            figures[f"{test} at {row['n_depth']}"] = row["avg_ts"]
    # By now the driver has cached its pipelines, and the system the file.
    start = time.monotonic()
    log = bench("-p", "0", "-n", "1", "-r", "1", "--no-warmup", "-v")
    figures["seconds to load"] = time.monotonic() - start
    sizes = re.findall(rf"{host.device} +\w+ buffer size = +([\d.]+) MiB", log)
    figures["MiB of buffers"] = sum(map(float, sizes))
    return figures


def print_summary(name: str, ratios: Iterable[float]) -> None:
    counted = [min(ratio, MOST_COUNTED_RATIO) for ratio in ratios]
    print(f"{name}: a mean of {geometric_mean(counted):.2f}, and a least of {min(counted):.2f}")


def compare_models(hosts: list[Host], options: argparse.Namespace) -> None:
    ratios: dict[str, list[float]] = {}
    for name, weights in product(options.model or MODELS, options.weights or WEIGHTS):
        with tempfile.TemporaryDirectory() as folder:
            path, shape = Path(folder, "model.gguf"), MODELS[name].shrunk(options.shrink)
            write_model(path, shape, np.random.default_rng(0), weights)
            own, peer = (
                model_figures(host, path, options.shrink, options.settings) for host in hosts
            )
        for test, figure in own.items():
            ratio = figure / peer[test]
            print(
                f"{name:8}{weights:8}{test:18}{figure:11.1f}{peer[test]:11.1f}{ratio:7.2f}",
                flush=True,
            )
            if " at " in test:
                ratios.setdefault(test, []).append(ratio)
    for test, found in ratios.items():
        print_summary(test, found)


def op_times(host: Host, options: argparse.Namespace) -> dict[str, float]:
    """Microseconds, for each case that the back end accepts."""
    arguments = ["perf", "-b", host.device]
    for flag, value in ("-o", options.ops), ("-p", options.parameters):
        arguments += [flag, value] if value else []
    text = output_of(host, "test-backend-ops", arguments, options.settings)
    rows = re.findall(r"^ +(\w+\(.*\)): +\d+ runs - +([\d.]+) us/run", text, re.MULTILINE)
    return {case: float(microseconds) for case, microseconds in rows}


def compare_ops(hosts: list[Host], options: argparse.Namespace) -> None:
    own, peer = (op_times(host, options) for host in hosts)
    if not (ratios := {case: peer[case] / own[case] for case in own if case in peer}):
        raise SetupError("there is no such case that both back ends accept")
    for case in sorted(ratios, key=ratios.__getitem__, reverse=True):
        print(f"{own[case]:11.2f}{peer[case]:11.2f}{ratios[case]:7.2f}  {case}")
    print_summary(f"{len(ratios)} cases", ratios.values())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, default=PLUGIN, help="default: that in build/lib")
    parser.add_argument("--ggml", type=Path, help="a copy of the folder that check ggml unpacks")
    parser.add_argument(
        "--no-matrix-units", dest="settings", action="store_const", const=NO_MATRIX_UNITS
    )
    parser.set_defaults(settings={})
    commands = parser.add_subparsers(required=True)
    models = commands.add_parser("models", help="llama-bench, on random weights")
    models.add_argument("--model", action="append", choices=MODELS)
    models.add_argument("--weights", action="append", choices=WEIGHTS)
    models.add_argument("--shrink", type=int, default=1, help="divide the sizes and the tokens")
    models.set_defaults(compare=compare_models)
    ops = commands.add_parser("ops", help="test-backend-ops perf")
    ops.add_argument("--ops", help="names, with commas between them")
    ops.add_argument("--parameters", help="a regular expression for a case's parameters")
    ops.set_defaults(compare=compare_ops)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    try:
        if not options.plugin.is_file():
            raise SetupError(f"there is no {options.plugin}; utils/run ggml builds it")
        root = (options.ggml or installed_ggml()).resolve()
        options.compare([Host(root, options.plugin.resolve()), Host(root)], options)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
