"""The two things that lower layers ask of the library above them. `iron` itself supplies both."""

from collections.abc import Callable
from typing import Any

from .formats import Format

get_format: Callable[[str], Format]
"""For the name of a format in an export, a case or a call."""
dequantize: Callable[..., Any]
"""For a quantised array's own `dequantize` and `numpy`."""
