"""The ratios as a bar chart."""

from collections.abc import Mapping
from xml.sax.saxutils import escape

_LABELS, _UNIT, _LINE, _TOP = 330, 100, 18, 34


def ratios_svg(ratios: Mapping[str, float], title: str) -> str:
    """A bar for each row, against a line where the two are as fast."""
    width = _LABELS + round(_UNIT * max([1.0, *ratios.values()])) + 50
    bottom, even = _TOP + _LINE * len(ratios), _LABELS + _UNIT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 24}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>',
    ]
    for index, (name, ratio) in enumerate(ratios.items()):
        y, length = _TOP + _LINE * index, round(_UNIT * ratio)
        parts += [
            f'<text x="{_LABELS - 8}" y="{y + 11}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{_LABELS}" y="{y}" width="{length}" height="14" fill="#3b6ea5"/>',
            f'<text x="{_LABELS + length + 5}" y="{y + 11}">{ratio:.2f}</text>',
        ]
    parts += [
        f'<path d="M{even} {_TOP - 4}V{bottom}" stroke="black" stroke-dasharray="3"/>',
        f'<text x="{even}" y="{bottom + 14}" text-anchor="middle">as fast as ggml</text>',
        "</svg>",
    ]
    return "\n".join(parts) + "\n"
