"""Finds the ops of lit tests that docs/passes.md shows, and runs their passes.

    // EXAMPLE: --iron-specialize --iron-describe-launch
    // This comment is the caption.
    // CHECK-LABEL: @grid
    iron.kernel @grid(...) {
    }

The example is the ops up to the next blank line that follows one. The last flag is the pass, and
any others prepare its input.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, ROOT

_EXAMPLE = re.compile(
    r"^// EXAMPLE: (.*)\n((?://.*\n)*)((?s:.*?)^\S*\})(?=\n\n|\n\Z)", re.MULTILINE
)
_ALIAS = re.compile(r"^([#!]\w+) = .*(?:\n +.*)*", re.MULTILINE)
_DIRECTIVE = re.compile(r"^ *// (?:[A-Z][A-Z0-9-]+:|expected-).*\n", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    path: Path
    flags: list[str]
    caption: str
    source: str
    expects_diagnostics: bool

    def before(self) -> str:
        preparation = self.flags[:-1]
        return self._run(self.source, preparation)[0] if preparation else self.source

    def after(self) -> tuple[str, str]:
        """The IR, and the diagnostics."""
        ir, diagnostics = self._run(self.before(), self.flags[-1:])
        if bool(diagnostics) != self.expects_diagnostics:
            sys.exit(f"error: the example in {self.path} reports:\n{diagnostics or 'nothing'}")
        return ir, diagnostics

    def _run(self, source: str, flags: list[str]) -> tuple[str, str]:
        command = [str(BUILD / "bin" / "iron-opt"), "--mlir-print-op-on-diagnostic=false", *flags]
        result = subprocess.run(command, input=source, capture_output=True, encoding="utf-8")
        if result.returncode != 0 and not (self.expects_diagnostics and result.returncode == 1):
            sys.exit(f"error: iron-opt fails on the example in {self.path}:\n{result.stderr}")
        return _tidied(result.stdout), result.stderr.replace("<stdin>:", "").strip()


def examples() -> dict[str, list[Example]]:
    """Those of each pass, by its flag."""
    found: dict[str, list[Example]] = {}
    for path in sorted((ROOT / "test").rglob("*.mlir")):
        text = path.read_text(encoding="utf-8")
        for match in _EXAMPLE.finditer(text):
            flags, comment, ops = match[1].split(), match[2], match[3]
            caption = re.sub(r"(?m)^// ?", "", _DIRECTIVE.sub("", comment)).strip()
            earlier = text[: match.start()].split("// -----")[-1]
            source = _with_aliases(_DIRECTIVE.sub("", ops), earlier)
            example = Example(path, flags, caption, source, "// expected-" in match[0])
            found.setdefault(flags[-1].split("=")[0], []).append(example)
    return found


def _with_aliases(source: str, earlier: str) -> str:
    """Puts before `source` the definitions that it uses, directly or through another."""
    for alias in reversed(list(_ALIAS.finditer(earlier))):
        if re.search(re.escape(alias[1]) + r"(?![\w.])", source):
            source = f"{alias[0]}\n{source}"
    return source


def _tidied(ir: str) -> str:
    """Drops the module round the ops, and gives an entry's attributes a line of their own."""
    ir = re.sub(r"(?ms)^module \{\n(.*)^\}", lambda module: textwrap.dedent(module[1]), ir)
    return re.sub(r"(?m)^(\S.*) (attributes \{)", r"\1\n    \2", ir).strip()
