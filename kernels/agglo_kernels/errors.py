"""The errors that a caller can act on."""


class InputError(ValueError):
    """The data or an option cannot be clustered; the message names the cause."""


class CapacityError(MemoryError):
    """The job does not fit in memory or passes a stated limit; the message gives the size."""


class DeviceError(RuntimeError):
    """The device that was asked for is missing or does not work."""
