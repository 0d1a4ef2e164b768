"""Results as CSV, and everything else as lines on standard error."""

import csv
import io
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    from agglo_kernels.arrays import Ints

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA_STARTS = frozenset("=+-@\t\r")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")


def printable(text: str) -> str:
    """Text from a file must not move the cursor or send a terminal commands."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def say(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def inert(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula."""
    is_formula = text[:1] in _FORMULA_STARTS and not _SIGNED_NUMBER.fullmatch(text)
    return "'" + text if is_formula else text


@contextmanager
def destination(path: str | None) -> Iterator[BinaryIO]:
    """Standard output for None or "-"; otherwise a file that appears whole or not at all."""
    from agglo.files import atomic_write

    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with atomic_write(path) as file:
            yield file


def write_csv(path: str | None, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """UTF-8, whatever the locale. Text in `rows` must be `inert` already."""
    rows = iter(rows)
    batch = [map(inert, header)] if header else list(islice(rows, 1))
    with destination(path) as file:
        while batch:
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(batch)
            file.write(text.getvalue().encode(errors="replace"))
            batch = list(islice(rows, 65536))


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
    columns: list[list[Any]] = labels.reshape(len(labels), -1).T.tolist()
    if labels.min() < 0:
        columns = [[label if label >= 0 else "" for label in column] for column in columns]
    first = range(1, len(labels) + 1) if names is None else map(inert, names)
    if not id_column or id_column in headings:
        id_column = "row" if names is None else "name"
    write_csv(path, [id_column, *headings], zip(first, *columns, strict=True))
