"""Makes one bundle of ops and the kernels that they call. The compiler sees only the kernels."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence

from .._core.annotations import Const, DTypeVar, TensorAnnotation, setting_of
from .._core.definition import Definition
from .._core.dtypes import DType
from .._core.errors import CompileError
from .._core.format_names import FormatNames
from .._core.function import Func
from .._core.precision import only_for_fast_calls, precision_in, without_precision
from .._core.signature import Settings, combinations
from .._ir.instance import Instance
from .._jit.packing import Contents, Json, merge, unpack
from .._jit.tuning.lookup import Tunings, tuning_of
from .._jit.tuning.table import spelt
from .._language.captured.reads import Reads
from .._runtime.device import TIERS
from .paths import Path
from .sizes import Size
from .steps import Argument, FloatScalar, Step
from .trace import checks_of, trace_paths
from .views import View

_MAX_NESTING = 16


class Linker:
    def __init__(
        self, targets: Sequence[str] = (), tunings: Tunings | None = None, *, portable: bool = False
    ) -> None:
        """Ops get their tables for `targets`. A `portable` bundle may meet other devices too."""
        self._targets, self._tunings, self._is_portable = targets, tunings, portable
        self._vendor_steps: list[tuple[Json, int]] = []
        self.instances: list[Instance] = []
        """What the compiler must build for all that was added."""
        self.reads = Reads()
        self.format_names = FormatNames()
        self._ops: list[Json] = []
        self._private: dict[tuple[object, ...], Definition] = {}
        self._added: set[tuple[object, ...]] = set()
        self._callers: list[str] = []

    def add_entry(self, entry: Definition) -> None:
        """A kernel or an op, at every setting."""
        entry = dataclasses.replace(entry, signature=entry.signature.narrowed({}))
        for constants in entry.signature.settings():
            if entry.is_op:
                self.add(entry, constants)
            else:
                self._add_instance(entry, constants)

    def add(self, op: Definition, constants: Settings, tunings: Iterable[Settings] = ()) -> None:
        """Traces an op at one setting, for each of `tunings` or else for all that it has."""
        self.format_names.add(op.signature.formats(constants))
        self._ops.append(entry := _entry(op, constants))
        self._callers.append(op.name)
        listed = tunings or combinations(op.tunes)
        defaults = [variant for each in listed for variant in self._variants(op, constants, each)]
        tuned = self._tuned_variants(op, constants)
        if any(variant["checks"] != defaults[0]["checks"] for variant in tuned):
            # The first variant's checks hold for every call, whichever variant then runs.
            tuned.insert(0, defaults[0] | {"rules": ["0"]})
        entry["variants"] = tuned + defaults
        self._callers.pop()

    def link(self, bundles: Iterable[bytes]) -> Contents:
        """Takes bundles that hold `instances`."""
        own: Json = {"format_version": 1, "entries": self._ops}
        if formats := self.format_names.described():
            own["formats"] = formats
        parts = [Contents(own), *map(unpack, bundles)]
        private = {definition.name for definition in self._private.values()}
        for entry in (entry for part in parts for entry in part.manifest["entries"]):
            if entry["name"] in private:
                entry["private"] = True
        contents = merge(parts)
        entries = {entry["name"]: entry for entry in contents.manifest["entries"]}
        for step, vendor in self._vendor_steps:
            step["entry"] = _only_for(vendor, step["entry"].rpartition("@")[0], entries)
        contents.manifest["entries"] = list(entries.values())
        return contents

    def _add_instance(self, kernel: Definition, constants: Settings) -> None:
        self.format_names.add(kernel.signature.formats(constants))
        self.instances.append(Instance(kernel, constants))

    def _variants(self, op: Definition, constants: Settings, tuning: Settings) -> list[Json]:
        paths = trace_paths(op, constants, tuning, self.reads)
        unlisted = op.signature.unlisted()
        listed = {name: v for name, v in constants.items() if name not in unlisted}
        shared: Json = {
            "constants": spelt(without_precision(listed)),
            "tuning": spelt(tuning),
            "checks": [{"condition": c, "message": text} for c, text in checks_of(paths)],
            "may_alias": paths[0].aliases,
        }
        if op.writes_all(constants) and any(path.scratch for path in paths):
            shared["writes_scratch"] = True
        return [shared | self._recipe(path, constants) for path in paths]

    def _tuned_variants(self, op: Definition, constants: Settings) -> list[Json]:
        found: list[Json] = []
        tables = self._tunings.tables(op, constants, self._targets) if self._tunings else []
        for member, table in tables:
            # An op's variant has no tier, so it cannot leave a higher one to the defaults.
            if TIERS.index(table.tier) < TIERS.index(member.tier or table.tier):
                continue
            for tuned in table.variants:
                if (tuning := tuning_of(op, tuned.config)) is None:
                    continue
                for rules in tuned.rules():
                    for variant in self._variants(op, constants, tuning):
                        checks = [check["condition"] for check in variant["checks"]]
                        ruled = variant | {"rules": [*rules, *variant["rules"], *checks]}
                        found.append(only_for_fast_calls(ruled) if table.is_fast else ruled)
                        # Nor has it requirements, but it runs only if each step finds a variant.
                        for step in variant["steps"][: self._is_portable]:
                            step["entry"] += f"@{member.vendor:x}"
                            self._vendor_steps.append((step, member.vendor))
        return found

    def _recipe(self, path: Path, constants: Settings) -> Json:
        scratch = [
            {"name": view._source, "dtype": view.dtype.name, "shape": _texts(view.shape)}
            for view in path.scratch
        ]
        steps = [
            {
                "entry": self._callee(step, constants),
                "arguments": [{"name": n} | _argument(a) for n, a in step.arguments.items()],
            }
            for step in path.steps
        ]
        return {"rules": _texts(path.rules), "scratch": scratch, "steps": steps}

    def _callee(self, step: Step, caller: Settings) -> str:
        """The name of the private entry that serves a step."""
        original = step.callee._definition
        # The runtime passes the caller's precision down, unless the step has its own.
        fast = precision_in({**caller, **step.arguments})
        # A manifest knows a helper only by its name, so each choice of them gets an entry.
        key = (step.callee, *fast, *(a for a in step.arguments.values() if isinstance(a, Func)))
        if key not in self._private:
            stems = [known.name.rpartition(".")[0] for known in self._private.values()]
            name = f"{original.name}.{stems.count(original.name) + 1}"
            self._private[key] = dataclasses.replace(original, name=name, is_private=True)
        callee = self._private[key]
        if callee.is_op and (callee.name in self._callers or len(self._callers) >= _MAX_NESTING):
            raise CompileError(
                f"an op cannot call itself, or nest more than {_MAX_NESTING} deep"
            )._at(*step.place)
        for constants in ({**way, **fast} for way in step.settings):
            if (instance := (callee.name, *constants.values())) in self._added:
                continue
            self._added.add(instance)
            if callee.is_op:
                _called_from(step, self.add, callee, constants)
            else:
                self._add_instance(callee, constants)
                self.instances[-1].reads = self.reads
                _called_from(step, self.instances[-1].candidate, 0)
        return callee.name


def _called_from(step: Step, function: Callable[..., object], *args: object) -> None:
    try:
        function(*args)
    except CompileError as error:
        error._spans += step.place
        raise


def _entry(op: Definition, constants: Settings) -> Json:
    parameters: list[Json] = []
    consts: list[Json] = []
    for name, annotation in op.signature.parameters.items():
        if isinstance(annotation, DType):
            parameters.append({"name": name, "kind": "scalar", "dtype": annotation.name})
        elif isinstance(annotation, Const):
            consts.append({"name": name, "kind": "const", "values": [setting_of(constants[name])]})
        elif isinstance(annotation, TensorAnnotation) and name not in op.signature.left_out:
            tensor = {"name": name, "kind": "tensor", "role": annotation._role}
            layout = {"dtype": annotation.dtype.name, "shape": _texts(annotation.shape)}
            if isinstance(annotation.dtype, DTypeVar) and annotation.dtype._default:
                layout["default_dtype"] = annotation.dtype._default.name
            parameters.append(tensor | layout | ({"optional": True} if annotation.optional else {}))
    return {"name": op.name, "parameters": parameters + consts, "variants": []}


def _argument(value: Argument) -> Json:
    if isinstance(value, View):
        layout = {"shape": _texts(value.shape), "strides": _texts(value._strides)}
        return {"tensor": value._source, "offset": str(value._offset), **layout}
    if isinstance(value, Size | FloatScalar):
        return {"expression": value.text if isinstance(value, Size) else value._name}
    return {"value": setting_of(value)}


def _only_for(vendor: int, name: str, entries: dict[str, Json]) -> str:
    """Adds a copy of a private entry that no other vendor's device can run, and names it."""

    def restricted(variant: Json) -> Json:
        if "steps" not in variant:
            return variant | {"requirements": {"vendor_id": vendor} | variant["requirements"]}
        steps = variant["steps"]
        first = [
            step | {"entry": _only_for(vendor, step["entry"].partition("@")[0], entries)}
            for step in steps[:1]
        ]
        return variant | {"steps": first + steps[1:]}

    if (copy := f"{name}@{vendor:x}") not in entries:
        variants = [*map(restricted, entries[name]["variants"])]
        entries[copy] = entries[name] | {"name": copy, "variants": variants}
    return copy


def _texts(sizes: Iterable[object]) -> list[str]:
    return [str(size) for size in sizes]
