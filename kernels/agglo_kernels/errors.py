"""The errors that a caller can act on."""

import re

_ROW = re.compile(r"^row (\d+)")
_OTHER_ROW = re.compile(r"^(row \d+ and) row (\d+)")
_COLUMN = re.compile(r"^(row \d+, )?column (\d+)")


class InputError(ValueError):
    """The data or an option cannot be clustered; the message names the cause.

    A message about one place in the array starts "row R", "column C" or "row R, column C",
    counting from 0. The place is read from the text, so it survives pickling and the wire.
    """

    @property
    def row(self) -> int | None:
        return int(found[1]) if (found := _ROW.match(str(self))) else None

    @property
    def other_row(self) -> int | None:
        """In a message about a pair, which starts "row R and row S"."""
        return int(found[2]) if (found := _OTHER_ROW.match(str(self))) else None

    @property
    def column(self) -> int | None:
        return int(found[2]) if (found := _COLUMN.match(str(self))) else None

    def named(
        self, row_name: str | None, column_name: str | None, other_name: str | None = None
    ) -> str:
        """The message with names in place of the numbers."""
        text = str(self)
        if other_name is not None:
            text = _OTHER_ROW.sub(lambda found: f"{found[1]} row {other_name!r}", text)
        if column_name is not None:
            text = _COLUMN.sub(lambda found: f"{found[1] or ''}column {column_name!r}", text)
        return text if row_name is None else _ROW.sub(lambda _: f"row {row_name!r}", text)


class CapacityError(MemoryError):
    """The job does not fit in memory or passes a stated limit; the message gives the size."""


class DeviceError(RuntimeError):
    """The device that was asked for is missing or does not work."""
