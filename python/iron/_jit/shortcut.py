"""The quick way to call a kernel on device arrays, once its bundle for such a call is known.

Shapes, strides and scalars are free to differ, since the runtime checks and plans each launch.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

from .. import _ironrt
from .._core.axes import Dim
from .._core.dtypes import BY_NAME, DType
from .._core.errors import ArgumentError
from .._core.function import Function
from .._core.signature import Signature
from .._runtime.array import Array
from .._runtime.device import entered_device
from .._runtime.launch import Arguments, Launch, _as_value, _last_variant
from .growing import GrowingBundle

_NUMBERS = (float, int, bool)
_SETTINGS = (str, type(None), DType, Function)


class Keys:
    """Finds all in a call that its bundle, and the outputs that it leaves out, depend on."""

    def __init__(self, signature: Signature) -> None:
        self.names = signature.accepted
        """Of the arguments, by position."""
        self._consts = [
            (self.names.index(name), name)
            for name in self.names
            if name in signature.consts or name in signature.dtype_vars
        ]
        self._listed_axes = [
            (self.names.index(name), name, len(tensor.shape) - index)
            for name, tensor in signature.tensors.items()
            for index, axis in enumerate(tensor.shape)
            if isinstance(axis, Dim) and axis.values
        ] + [
            (self.names.index(name), name, -axis)
            for default in signature.defaults.values()
            for name, axis in signature.axes_behind(default)
        ]

    def of(
        self, values: Sequence[object], args: Sequence[object], kwargs: Mapping[str, object]
    ) -> Hashable | None:
        """None if the call cannot take a shortcut. `values` are those of `args` and `kwargs`."""
        key: list[object] = [len(args), *kwargs]
        for value in values:
            if isinstance(value, Array):
                key += (value._device.identity, value._dtype)
            elif type(value) in _NUMBERS:
                key.append(type(value))
            elif isinstance(value, _SETTINGS):
                key.append(value)  # `precision` may be among them.
            else:
                return None
        for place, name in self._consts:
            value = args[place] if place < len(args) else kwargs.get(name)
            key.append(repr(value) if type(value) is float else value)  # Tells 0.0 from -0.0.
        for place, name, from_end in self._listed_axes:
            value = args[place] if place < len(args) else kwargs.get(name)
            if isinstance(value, Array):
                key.append(value._shape[-from_end:][:1])
        return tuple(key)


class Shortcut:
    """What a call worked out, without its arrays and scalars."""

    def __init__(
        self,
        bundle: GrowingBundle,
        entry: str,
        given: Arguments,
        arguments: Arguments,
        launch: Launch,
    ) -> None:
        """`given` is what the caller passed, in order, and `arguments` what was made of it."""
        kinds = bundle.handle.parameter_kinds(entry)
        places = {name: place for place, name in enumerate(given)}
        arrays = [name for name, value in given.items() if isinstance(value, Array)]
        scalars = [
            n for n, value in given.items() if kinds.get(n) == "scalar" and value is not None
        ]
        fixed = {
            name: _as_value(value, name)
            for name, value in arguments.items()
            if value is not None and name not in arrays + scalars
        }
        self._arrays = [places[name] for name in arrays]
        self._scalars = [places[name] for name in scalars]
        self._fixed = list(fixed.values())
        names = [*arrays, *scalars, *fixed]
        self._launcher = _ironrt.Launcher(
            bundle.handle, entry, names, list(launch.outputs), bundle.zeroes_outputs
        )
        self._reads = bundle.reads

    def take(self, values: Sequence[Any]) -> tuple[Array, ...] | None:
        """Launches, and returns the outputs that were left out. None if it has done nothing."""
        device = values[self._arrays[0]]._device
        if entered_device() not in (None, device) or not self._reads.are_current():
            return None
        passed, buffers = [], []
        for place in self._arrays:
            array = values[place]
            passed.append(array._layout or array._note_layout())
            buffers.append(array._buffer)
        for place in self._scalars:
            passed.append(values[place])
        passed += self._fixed
        count = len(passed)
        try:
            self._launcher.launch(device.handle, passed, buffers)
        except (ArgumentError, _ironrt.PendingVariant):
            return None  # The long way compiles it, or refuses it in the words of a first call.
        _last_variant.set(partial(self._launcher.select, device.handle, passed))
        made: tuple[Array, ...] = ()
        for place in range(count - len(passed), 0):
            dtype, _, shape, strides = passed[place]
            made += (Array(device, buffers[place], BY_NAME[dtype], shape, strides),)
        return made
