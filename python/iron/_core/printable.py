"""Makes text from files and drivers safe to show."""

import re

_CONTROLS = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f"  # C0, DEL and C1
    r"\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"  # Line breaks, and changes of direction
    r"\ud800-\udfff]"
)


def printable(text: str) -> str:
    r"""Spells out what a terminal would obey, as `\u001b`, and a path's stray bytes, as `\xff`.

    Line feeds and tabs stay. The runtime's `printable` does the same.
    """
    return _CONTROLS.sub(_spelt, text)


def _spelt(match: re.Match[str]) -> str:
    code = ord(match[0])
    return f"\\x{code & 0xFF:02x}" if 0xDC80 <= code <= 0xDCFF else f"\\u{code:04x}"
