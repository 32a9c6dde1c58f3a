"""Compiles a kernel as a call would, and keeps what the compiler did to each variant."""

from collections.abc import Sequence

from ... import _compiler
from ..._core.advice import suggestion
from ..._core.errors import ArgumentError
from ..._core.signature import Settings
from ..._ir.program import Program, with_program
from ..._jit.candidates import Candidates
from ..._jit.compile import Linker
from ..._jit.kernel import Kernel
from ..._jit.tuning import Tunings
from .calls import Json

_KINDS = ("access", "layout", "shared", "barrier", "dot")
"""The order of the remarks on one line, which is the way that data goes."""


class Recorded:
    def __init__(
        self, kernel: Kernel, constants: Settings, target: str, after: Sequence[str]
    ) -> None:
        def link(program: Program) -> Linker:
            program.add(kernel._definition, [constants])
            passes = [spelling for name in after for spelling in (name, f"iron-{name}")]
            linker = Linker(program.take_new, [target], Tunings(), is_partial=True, record=passes)
            linker.compile_all()
            return linker

        self._after, self._linker = after, with_program(link)
        if self._linker.obstacle and not kernel._definition.tunes:
            raise self._linker.obstacle
        self.bundle = self._linker.bundle()

    def details(self, entry: str, binary: bytes) -> Json:
        """The remarks on one of the bundle's modules, and its IR if any was asked for."""
        recordings = self._linker.handle.recordings()
        recording = next(r for r in recordings if r.entry == entry and r.binary == binary)
        self._check_passes(recording.passes)
        ir = [{"after": name, "text": _text(text)} for name, text in recording.dumps]
        remarks = _remarks(self._linker.candidates, recording)
        return {"remarks": remarks} | ({"ir": ir} if ir else {})

    def _check_passes(self, passes: list[str]) -> None:
        known = [*dict.fromkeys(name.removeprefix("iron-") for name in passes)]
        for name in self._after:
            if name not in known and name not in passes:
                notes = [*suggestion(name, known), f"the passes are {', '.join(known)}"]
                raise ArgumentError(f"there is no pass {name!r}; {'; '.join(notes)}")


def _remarks(candidates: Candidates, recording: _compiler.Recording) -> list[Json]:
    """By line. One that is in a helper stands where the kernel calls it."""
    found = [
        (candidates.spans(frames)[::-1], _KINDS.index(kind), _text(text))
        for kind, (text, frames) in recording.remarks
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
