"""Builds configs, checks their answers and times them, on a device."""

import contextlib
import dataclasses
import functools
import json
import math
import re
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import _compiler, _ironrt
from ..._core.cases import Case
from ..._core.errors import ArgumentError, CompileError, DeviceError, Error
from ..._core.precision import without_precision
from ..._core.signature import combinations
from ..._ir.instance import Instance
from ..._jit.candidates import MisfitError
from ..._jit.case import label
from ..._jit.cases import cases_of
from ..._jit.compile import compile_bundle
from ..._jit.growing import GrowingBundle
from ..._jit.tuning import Tunings, spelt
from ..._runtime.array import Array
from ..._runtime.device import TIERS, Device
from ..._runtime.launch import Bundle
from ..testing.arguments import make_arguments, on_device
from ..testing.check import Expected, WrongResult
from .file import Json
from .lookup import tuning_of
from .problems import Problem, Sample
from .steps import Steps
from .stopwatch import Stopwatch
from .table import Config

WRONG, FAILED, MISFIT, SPILLS, DUPLICATE = "wrong", "failed", "too large", "spills", "duplicate"

_SPILL_FIGURE = re.compile(r"local memory|spill|scratch", re.IGNORECASE)
_SPILL_ALLOWANCE = 128
"""How far past the default's figures a candidate may go."""
_MAX_REGISTERS = 240
"""Tiles that take more spill on any GPU, and its driver is slow to say so."""
_MAX_SCRATCH_BYTES = 1 << 30
_MAX_REFERENCE_CASES = 6


@dataclass(frozen=True)
class Rig:
    """What all the trials of a run share."""

    device: Device
    target: str
    pool: Executor
    jobs: int
    stopwatch: Stopwatch
    tunings: Tunings


@dataclass(frozen=True)
class Rejection:
    kind: str
    reason: str


@dataclass(frozen=True)
class Built:
    bundle: Bundle
    entry: str
    tier: str | None = None
    spilled: int = 0


class DeviceTrials:
    """For one kernel or op, at one setting of its constants."""

    default: Config

    def __init__(self, rig: Rig, problems: Sequence[Problem]) -> None:
        self.problems = problems
        self.kernel, self.constants = problems[0].kernel, problems[0].constants
        self.built: dict[Config, Built] = {}
        self.rejected: dict[Config, Rejection] = {}
        self.originals: dict[Config, Config] = {}
        """For each duplicate, the first config that gave its code."""
        self._rig = rig
        self._expected: dict[int, Sample] = {}
        self._checked: set[Config] = set()
        self._verified: set[tuple[Config, int]] = set()

    def prepare(self, configs: Sequence[Config], deadline: float) -> None:
        raise NotImplementedError

    @functools.cached_property
    def untuned(self) -> list[Config]:
        """What each shape gets with no tuning file, which is the cost model's choice."""
        return [self._config_of(self._untuned_variant(problem)) for problem in self.problems]

    def ranked_by_model(self) -> list[Config]:
        """Those choices, and then the others that the model kept."""
        chosen, variants = self.untuned, self._untuned_bundle.manifest["entries"][0]["variants"]
        kept = (self._config_of(variant) for variant in variants if "estimate" in variant)
        return [*dict.fromkeys([*chosen, *kept])]

    @functools.cached_property
    def _untuned_bundle(self) -> GrowingBundle:
        return GrowingBundle(self.kernel._definition, self.constants, self._rig.target, Tunings(""))

    def _untuned_variant(self, problem: Problem) -> Json:
        bundle = self._untuned_bundle
        index = self._select(Built(bundle, self.kernel._name), problem).index
        return dict(bundle.manifest["entries"][0]["variants"][index])

    def _config_of(self, variant: Json) -> Config:
        tuning, schedule = (
            tuple(sorted(variant.get(n, {}).items())) for n in ("tuning", "schedule")
        )
        return dataclasses.replace(self.default, tuning=tuning, schedule=schedule)

    def is_prepared(self, config: Config) -> bool:
        return config in self.built or config in self.rejected

    def is_valid(self, config: Config) -> bool:
        return config not in self.rejected

    def time(self, config: Config, shape: int, best: float, precise: bool) -> float:
        built, problem = self.built[config], self.problems[shape]
        if not self._accepts(config, shape):
            return math.inf
        if config not in self._checked and not self.verify(config, shape):
            return math.inf
        return self._rig.stopwatch.time(problem, built.bundle, built.entry, best, precise)

    def verify(self, config: Config, shape: int) -> bool:
        if (config, shape) in self._verified:
            return True
        fault = None if config in self._checked else self._against_reference(config)
        if fault is None and config != self.default:
            fault = self._against_default(config, shape)
        if fault and config == self.default:
            raise WrongResult(f"{self.kernel._name} is wrong before any tuning: {fault}")
        if fault:
            self.rejected[config] = Rejection(WRONG, fault)
            return False
        self._checked.add(config)
        self._verified.add((config, shape))
        return True

    def _accepts(self, config: Config, shape: int) -> bool:
        try:
            self._select(self.built[config], self.problems[shape])
        except (ArgumentError, DeviceError):
            if config == self.default:
                raise
            return False
        return True

    def _against_default(self, config: Config, shape: int) -> str | None:
        problem, built, default = self.problems[shape], self.built[config], self.built[self.default]
        if shape not in self._expected:
            self._expected[shape] = problem.sample(default.bundle, default.entry)
        fault = problem.difference(problem.sample(built.bundle, built.entry), self._expected[shape])
        return fault and f"at {label(problem.shape)}, {fault}"

    def _against_reference(self, config: Config) -> str | None:
        built = self.built[config]
        for case, given, expected in self._references:
            arguments = given | {
                name: on_device(value, self._rig.device)
                for name, value in given.items()
                if isinstance(value, np.ndarray | Array)
            }
            try:
                built.bundle.launch(built.entry, arguments)
            except (ArgumentError, DeviceError):
                continue  # Such a call falls to the default variants.
            try:
                expected.check({name: arguments[name].numpy() for name in expected.outputs})
            except WrongResult as error:
                return f"at {label(case)}, {error}"
        return None

    @functools.cached_property
    def _references(self) -> list[tuple[Case, dict[str, Any], Expected]]:
        """The sizes of the kernel's tests, at these constants."""
        declared = cases_of(self.kernel)
        found: list[tuple[Case, dict[str, Any], Expected]] = []
        consts = self.kernel._definition.signature.as_passed({}, self.constants)
        for test in declared.tests[:_MAX_REFERENCE_CASES] if declared else ():
            case = {**without_precision(test), **self.constants}
            with contextlib.suppress(ArgumentError):  # Its sizes may not suit these constants.
                arguments = make_arguments(self.kernel, case, np.random.default_rng(0))
                found.append((case, arguments | consts, Expected(self.kernel, case, arguments)))
        return found

    def _in_parallel[T](
        self, work: Callable[[Config], T], configs: Sequence[Config], deadline: float = math.inf
    ) -> dict[Config, T]:
        """Rejects the configs for which `work` fails."""
        futures = {config: self._rig.pool.submit(work, config) for config in configs}
        self._rig.stopwatch.wait(futures.values(), deadline)
        results = {}
        for config, future in futures.items():
            try:
                if not future.cancelled():
                    results[config] = future.result()
            except Error as error:
                if config == self.default:
                    raise
                self.rejected[config] = _rejection(error)
        return results

    def _load_pipelines(self, built: Built) -> _ironrt.Selection | None:
        """Has the driver compile what the first call that it accepts needs."""
        for problem in self.problems:
            with contextlib.suppress(ArgumentError, DeviceError):
                return self._select(built, problem)
        return None

    def _select(self, built: Built, problem: Problem) -> _ironrt.Selection:
        bundle, device = built.bundle, self._rig.device.handle
        return bundle.attempt(lambda _: problem.call(bundle, built.entry).select(device))


class KernelTrials(DeviceTrials):
    def __init__(self, rig: Rig, problems: Sequence[Problem]) -> None:
        super().__init__(rig, problems)
        self._codes: dict[str, Config] = {}
        name = self.kernel._name
        self.instance = Instance(self.kernel._definition, self.constants)
        data = compile_bundle([self.instance], [rig.target], only=(TIERS[-1], False))
        self.variant = _variants_in(data)[0]
        """The default one, as a manifest has it."""
        bundle, is_ragged = Bundle(data), False
        try:
            for problem in problems:
                problem.call(bundle, name).select(rig.device.handle)
        except DeviceError:
            is_ragged = True
        tuning = tuple(sorted(self.variant.get("tuning", {}).items()))
        self.default = Config(tuning, any_alignment=is_ragged)
        limit = {"max_registers": _MAX_REGISTERS}
        self._definition = dataclasses.replace(self.kernel._definition, attributes=limit)
        # The limit counts whole tiles, and the model knows how little of them is live at once.
        try:
            for config in (self.default, *self.ranked_by_model()):
                self._compile(config)
        except CompileError:
            self._definition = self.kernel._definition
        self.prepare([self.default], math.inf)

    def prepare(self, configs: Sequence[Config], deadline: float) -> None:
        new = [config for config in dict.fromkeys(configs) if not self.is_prepared(config)]
        distinct = {}
        for config, (code, built) in self._in_parallel(self._compile, new, deadline).items():
            if (original := self._codes.setdefault(code, config)) == config:
                distinct[config] = built
            else:
                self.originals[config] = original
                self.rejected[config] = Rejection(DUPLICATE, f"the same code as {original}")
        loaded = self._in_parallel(lambda c: self._load(distinct[c]), list(distinct), deadline)
        for config, built in loaded.items():
            allowed = (self.built.get(self.default) or built).spilled + _SPILL_ALLOWANCE
            if built.spilled > allowed:
                self.rejected[config] = Rejection(SPILLS, f"the driver reports {built.spilled}")
            else:
                self.built[config] = built

    def _compile(self, config: Config) -> tuple[str, Built]:
        kernel = self._definition
        if (tuning := tuning_of(kernel, config)) is None:
            raise CompileError(f"{kernel.name} does not list {config}")
        tunes = {name: (value,) for name, value in tuning.items()}
        fixed = dataclasses.replace(kernel, tunes=tunes, schedule=dict(config.schedule))
        only = config.up_to, config.any_alignment
        data = compile_bundle([Instance(fixed, self.constants)], [self._rig.target], str, only)
        variants = _variants_in(data)
        code = json.dumps([variant | {"tuning": None} for variant in variants], sort_keys=True)
        return code, Built(Bundle(data), kernel.name, variants[0]["tier"])

    def _load(self, built: Built) -> Built:
        selection = self._load_pipelines(built)
        figures = json.loads(selection.statistics()) if selection else {}
        spills = [v for name, v in figures.items() if _SPILL_FIGURE.search(name) and type(v) is int]
        return dataclasses.replace(built, spilled=sum(spills))


class OpTrials(DeviceTrials):
    """Each tuning has a bundle, whose kernels have the tables known at the start."""

    def __init__(self, rig: Rig, problems: Sequence[Problem]) -> None:
        super().__init__(rig, problems)
        op = self.kernel._definition
        self._tunings = {Config(tuple(sorted(spelt(t).items()))): t for t in combinations(op.tunes)}
        self.configs = list(self._tunings)
        futures = [rig.pool.submit(self._build, config) for config in self.configs]
        rig.stopwatch.wait(futures)
        failures = []
        for config, future in zip(self.configs, futures, strict=True):
            try:
                self.built[config] = future.result()
            except CompileError as error:
                self.rejected[config] = _rejection(error)
                failures.append(error)
        if not self.built:
            raise failures[0]
        self.default = next(iter(self.built))

    def _build(self, config: Config) -> Built:
        """With all that the problems need of it."""
        tunes = {name: (value,) for name, value in self._tunings[config].items()}
        op = dataclasses.replace(self.kernel._definition, tunes=tunes, tuned_as=None)
        bundle = GrowingBundle(op, self.constants, self._rig.target, self._rig.tunings)
        built = Built(bundle, op.name)
        for problem in self.problems:
            with contextlib.suppress(ArgumentError, DeviceError):
                self._select(built, problem)
        return built

    def prepare(self, configs: Sequence[Config], deadline: float) -> None:
        """All are built at the start."""

    def steps(self, config: Config, shape: int) -> Steps:
        return Steps(self.problems[shape], self._tunings[config])

    def _accepts(self, config: Config, shape: int) -> bool:
        return super()._accepts(config, shape) and (
            config == self.default
            or self.steps(config, shape).scratch_bytes() <= _MAX_SCRATCH_BYTES
        )


def _variants_in(bundle: bytes) -> list[Json]:
    """Of its one public entry."""
    manifest, _ = _compiler.read_bundle(bundle)
    return list(json.loads(manifest)["entries"][0]["variants"])


def _rejection(error: Error) -> Rejection:
    text = error._message if isinstance(error, CompileError) else str(error)
    return Rejection(MISFIT if isinstance(error, MisfitError) else FAILED, text)
