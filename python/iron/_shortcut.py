"""The quick way to repeat a kernel's call on device arrays that are laid out as before."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ._array import Array, empty
from ._device import entered_device
from ._dtypes import DType
from ._frontend.function import Function
from ._frontend.reads import Reads
from ._launch import Arguments, Bundle, Launch, _as_value, _last_variant

_COMPARED_WHOLE = (int, str, type(None), DType, Function)


def key_of(values: Sequence[object], keywords: Iterable[str]) -> Hashable | None:
    """All that a call's variant and outputs depend on. None if it cannot take a shortcut."""
    key: list[Hashable] = [*keywords]
    for value in values:
        if type(value) is Array:
            key.append(value._layout or value._note_layout())
        elif type(value) is float:
            key.append(float)
        elif isinstance(value, _COMPARED_WHOLE):
            key.append((type(value), value))
        else:
            return None
    return tuple(key)


class Shortcut:
    """What a call worked out, without its arrays. The runtime still checks each launch."""

    def __init__(
        self,
        bundle: Bundle,
        reads: Reads,
        entry: str,
        given: Mapping[str, object],
        arguments: Arguments,
        launch: Launch,
    ) -> None:
        """`given` is what the caller passed, in order, and `arguments` what was made of it."""
        places = {name: place for place, name in enumerate(given)}
        arrays = [name for name, value in given.items() if type(value) is Array]
        floats = [name for name, value in given.items() if type(value) is float]
        fixed = {
            name: _as_value(value, name)
            for name, value in arguments.items()
            if value is not None and name not in arrays + floats
        }
        made = {name: array for name, array in launch.outputs.items() if isinstance(array, Array)}
        self._arrays = [places[name] for name in arrays]
        self._floats = [places[name] for name in floats]
        self._fixed = list(fixed.values())
        self._outputs = [(array.shape, array.dtype) for array in made.values()]
        self._launcher = bundle.handle.launcher(entry, [*arrays, *floats, *made, *fixed])
        self._reads = reads
        self._variant = launch.variant

    def is_open(self, values: Sequence[Any]) -> bool:
        entered = entered_device()
        is_here = entered is None or entered is values[self._arrays[0]]._device
        return is_here and self._reads.are_current()

    def take(self, values: Sequence[Any]) -> tuple[Array, ...]:
        """Launches, and returns the outputs that were left out."""
        device = values[self._arrays[0]]._device
        passed = [values[place]._tensor() for place in self._arrays]
        for place in self._floats:
            passed.append(values[place])
        made: tuple[Array, ...] = ()
        for shape, dtype in self._outputs:
            made += (empty(shape, dtype, device),)
            passed.append(made[-1]._tensor())
        self._launcher.launch(device.handle, passed + self._fixed)
        _last_variant.set(self._variant)
        return made
