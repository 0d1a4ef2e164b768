"""Lines on standard error, and the table of labels."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agglo_kernels.runtime.arrays import Ints

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """Text from a file must not move the cursor or send a terminal commands."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def write_labels(
    path: str | None,
    labels: "Ints",
    names: Sequence[str] | None = None,
    *,
    id_column: str | None = None,
    headings: Sequence[str] = ("cluster",),
) -> None:
    """A line for each row: its name, or its number from 1, then a label for each heading.

    A negative label, for a row in no cluster, is left empty.
    """
    from agglo.tables.writing import write_table

    columns: list[list[Any]] = labels.reshape(len(labels), -1).T.tolist()
    if labels.min() < 0:
        columns = [[label if label >= 0 else None for label in column] for column in columns]
    first = range(1, len(labels) + 1) if names is None else names
    if not id_column or id_column in headings:
        id_column = "row" if names is None else "name"
    write_table(path or "-", [id_column, *headings], [first, *columns])
