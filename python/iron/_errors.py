"""The exceptions that Iron raises."""


class Error(Exception):
    """The base of every exception of Iron's own."""


class ArgumentError(Error, ValueError):
    """A call's arguments do not fit: a wrong shape, dtype, name or value."""


class BundleError(Error):
    """A bundle cannot be read."""


class DeviceError(Error):
    """There is no usable device, no variant fits the device, or the device failed."""
