"""Pieces of messages, kept short whatever the file holds."""

from collections.abc import Sequence

from agglo_kernels.errors import InputError


def clipped(text: str) -> str:
    return text if len(text) <= 40 else text[:37] + "..."


def quoted(text: str) -> str:
    return repr(clipped(text))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def refuse_options(subject: str, **options: object) -> None:
    """Raise InputError if any of these options was given."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise InputError(
                f"--{name.replace('_', '-')} does not apply to {subject}: leave it out"
            )


def listed(items: Sequence[str], most: int = 5) -> str:
    shown = items if len(items) <= most else [*items[: most - 2], "...", items[-1]]
    return ", ".join(map(clipped, shown))
