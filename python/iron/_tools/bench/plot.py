"""Draws a report's roofline as SVG."""

import math
from collections.abc import Iterable, Mapping
from typing import Any
from xml.etree import ElementTree

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 70, 730, 44, 420
_LINE_HEIGHT = 18
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


class _Scale:
    """Logarithmic, over the whole powers of ten that enclose some values."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        logs = [math.log10(value) for value in values]
        self.powers = range(math.floor(min(logs) - 0.1), math.ceil(max(logs) + 0.1) + 1)
        self._start, self._step = start, (end - start) / (len(self.powers) - 1)

    def __call__(self, value: float) -> float:
        return self._start + (math.log10(value) - self.powers[0]) * self._step


def roofline_svg(report: Mapping[str, Any]) -> bytes:
    """A row that moves no bytes or does no arithmetic has no place on it, and is only listed."""
    bandwidth = report["ceilings"]["gigabytes_per_second"] / 1e3
    roofs: Mapping[str, float] = report["ceilings"]["teraflops"]
    rows = [row for row in report["results"] if "failure" not in row]
    points = {
        number: (1e3 * row["teraflops"] / row["gigabytes_per_second"], row["teraflops"])
        for number, row in enumerate(rows, 1)
        if row["teraflops"] and row["gigabytes_per_second"]
    }
    ridges = [roof / bandwidth for roof in roofs.values()]
    x = _Scale([1, *ridges, *(point[0] for point in points.values())], _LEFT, _RIGHT)
    least, most = 10.0 ** x.powers[0], 10.0 ** x.powers[-1]
    rates = [least * bandwidth, *roofs.values(), *(point[1] for point in points.values())]
    y = _Scale(rates, _BOTTOM, _TOP)

    height = _BOTTOM + 64 + _LINE_HEIGHT * len(rows)
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg")
    svg.attrib |= {"viewBox": f"0 0 {_WIDTH} {height}", "style": "font: 12px sans-serif"}

    def add(tag: str, text: str = "", **attributes: float | str) -> None:
        named = {
            name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for name, value in attributes.items()
        }
        # XML has no way to write most control characters.
        printable = "".join(c if c.isprintable() else " " for c in text)
        ElementTree.SubElement(svg, tag, named).text = printable

    add("rect", width=_WIDTH, height=height, fill="white")
    title = f"{report['device']}, {bandwidth * 1e3:,.4g} GB/s"
    add("text", title, x=_LEFT, y=24, font_size=15, font_weight="bold")
    for tick in (10.0**power for power in x.powers):
        add("line", x1=x(tick), x2=x(tick), y1=_TOP, y2=_BOTTOM, stroke="#ddd")
        add("text", f"{tick:g}", x=x(tick), y=_BOTTOM + 16, text_anchor="middle")
    for tick in (10.0**power for power in y.powers):
        add("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick), stroke="#ddd")
        add("text", f"{tick:g}", x=_LEFT - 6, y=y(tick) + 4, text_anchor="end")
    add("text", "FLOP per byte", x=(_LEFT + _RIGHT) / 2, y=_BOTTOM + 36, text_anchor="middle")
    turn = f"translate(16 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    add("text", "TFLOP/s", transform=turn, text_anchor="middle")

    label_y = math.inf
    for name, roof in sorted(roofs.items(), key=lambda item: item[1]):
        corners = (least, least * bandwidth), (roof / bandwidth, roof), (most, roof)
        path = " ".join(f"{x(across):.1f},{y(up):.1f}" for across, up in corners)
        add("polyline", points=path, fill="none", stroke="#333", stroke_width=2)
        label_y = min(y(roof) - 6, label_y - 14)  # Roofs may nearly coincide.
        add("text", f"{name}, {roof:.3g}", x=_RIGHT - 4, y=label_y, text_anchor="end")

    kernels = [*dict.fromkeys(row["kernel"] for row in rows)]
    for number, row in enumerate(rows, 1):
        colour = _COLOURS[kernels.index(row["kernel"]) % len(_COLOURS)]
        if point := points.get(number):
            add("circle", cx=x(point[0]), cy=y(point[1]), r=4, fill=colour)
            add("text", str(number), x=x(point[0]) + 6, y=y(point[1]) + 13, fill=colour)
        entry = f"{number}. {row['kernel']} {row['case']}: {row['roofline_share']:.0%} of the roof"
        add("text", entry, x=_LEFT, y=_BOTTOM + 44 + _LINE_HEIGHT * number, fill=colour)
    return bytes(ElementTree.tostring(svg, "utf-8"))
