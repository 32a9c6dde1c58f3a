"""Compiles a kernel as a call would, and keeps what the compiler did to each variant."""

from collections.abc import Sequence

from ... import _compiler
from ..._core.advice import suggestion
from ..._core.errors import ArgumentError
from ..._core.signature import Settings
from ..._jit.kernel import Kernel
from ..._jit.lowering import Module
from ..._jit.packing import Json
from ..._jit.watch import watcher

_KINDS = ("access", "layout", "shared", "barrier", "dot")
"""The order of the remarks on one line, which is the way that data goes."""


class Recorded:
    def __init__(
        self, kernel: Kernel, constants: Settings, target: str, after: Sequence[str]
    ) -> None:
        self._after = after
        self._watched: list[tuple[str, Module, _compiler.Recorder]] = []
        token = watcher.set(self._watch)
        try:
            self.bundle, _ = kernel._compile(constants, target)
        finally:
            watcher.reset(token)

    def details(self, entry: str, binary: bytes) -> Json:
        """The remarks on one of the bundle's modules, and its IR if any was asked for."""
        module, recording = next(
            (module, recording)
            for name, module, recorder in self._watched
            for recording in recorder.recordings()
            if name == entry and recording.binary == binary
        )
        self._check_passes(recording.passes)
        ir = [{"after": name, "text": _text(text)} for name, text in recording.dumps]
        return {"remarks": _remarks(module, recording)} | ({"ir": ir} if ir else {})

    def _watch(self, entry: str, module: Module) -> None:
        passes = [spelling for name in self._after for spelling in (name, f"iron-{name}")]
        self._watched.append((entry, module, _compiler.Recorder(module.handle.body(), passes)))

    def _check_passes(self, passes: list[str]) -> None:
        known = [*dict.fromkeys(name.removeprefix("iron-") for name in passes)]
        for name in self._after:
            if name not in known and name not in passes:
                notes = [*suggestion(name, known), f"the passes are {', '.join(known)}"]
                raise ArgumentError(f"there is no pass {name!r}; {'; '.join(notes)}")


def _remarks(module: Module, recording: _compiler.Recording) -> list[Json]:
    """By line. One that is in a helper stands where the kernel calls it."""
    found = [
        (module.spans(frames)[::-1], _KINDS.index(kind), _text(text))
        for kind, text, frames in recording.remarks
    ]
    found.sort(key=lambda remark: ([span.line for span in remark[0]], remark[1]))
    return [
        {
            "kind": _KINDS[kind],
            "text": text,
            "places": [{"file": s.file, "line": s.line, "source": s.text.strip()} for s in spans],
        }
        for spans, kind, text in found
    ]


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
