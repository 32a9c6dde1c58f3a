"""All that the compiler needs to know of a kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._annotations import Choice
from .._signature import Signature
from .._source import Source


@dataclass(frozen=True)
class Definition:
    name: str
    source: Source
    signature: Signature
    tunes: Mapping[str, tuple[Choice, ...]]
    """The signature's, unless a test or a benchmark has overridden them."""
    choices: Mapping[str, int] = field(default_factory=dict)
    """Overrides of the compiler's own choices."""
    threads: int | None = None
    simd: int | None = None
    is_op: bool = False
    tuned_as: str | None = None
    """Its name in tuning files, which exports and the linker keep. None if they do not apply."""
