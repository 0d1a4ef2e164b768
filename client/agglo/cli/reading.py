"""The options that say how to read a table, and what a run says about the reading."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from agglo.cli.output import say
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree

FORMATS = "CSV or other delimited text, gzip, xlsx, Parquet or .npy; - is standard input"
READING_OPTIONS = (
    *("columns", "exclude", "id", "weights", "missing", "na", "transpose"),
    *("header-rows", "skip-rows", "delimiter", "decimal", "encoding", "sheet"),
)
_METRICS_WITHOUT_SCALE = ("precomputed", "hamming", "jaccard")


def add_table_arguments(parser: argparse.ArgumentParser, flag: str | None = None) -> None:
    """Add `args.file`, as a positional argument or behind `flag`, and the ways to read it."""
    group = parser.add_argument_group("reading the table")
    add = group.add_argument
    if flag is None:
        parser.add_argument("file", metavar="FILE", help=FORMATS)
    else:
        add(flag, dest="file", metavar="FILE", help="the table that the tree was made from")
    add("--columns", metavar="A,B", action="append", help="the features (default: all numbers)")
    add("--exclude", metavar="A,B", action="append", help="columns to leave out")
    naming = group.add_mutually_exclusive_group().add_argument
    naming("--id", metavar="COLUMN", help="the column that names the rows")
    naming("--no-id", dest="id", action="store_const", const=False, help="number the rows instead")
    add("--weights", metavar="COLUMN", help="a row counts as this many equal rows")
    add(
        "--missing",
        metavar="HOW",
        help="error (the default), drop-rows, drop-columns or median",
    )
    add("--na", metavar="TEXT", action="append", help="another way to write a missing value")
    add("--transpose", action="store_true", help="cluster the columns")
    add("--header-rows", metavar="N", type=int, help="how many rows name the columns (0 for none)")
    add("--skip-rows", metavar="N", type=int, help="how many lines stand above the table")
    add("--delimiter", metavar="CHAR", help="one character, tab or space")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1251 or shift_jis")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with data)")


def read(args: argparse.Namespace, keep_cells: bool = False) -> "Table":
    """Read `args.file`, and say how it was read. `keep_cells` fills `Table.cells`."""
    from agglo.tables import read_table

    keywords = (name.replace("-", "_") for name in READING_OPTIONS)
    options = {name: value for name in keywords if (value := getattr(args, name)) is not None}
    table = read_table(
        args.file, distances=args.metric == "precomputed", keep_cells=keep_cells, **options
    )
    for line in table.report():
        say(line)
    could_scale = "scale" in args and not args.scale and args.metric not in _METRICS_WITHOUT_SCALE
    if could_scale and not table.lookalike and (found := table.dominant_column()):
        say(
            f"Note: {found[0]} carries {found[1]:.0%} of the variance, so it decides the "
            "clusters; --scale standard gives each column an equal say."
        )
    return table


def input_keywords(args: argparse.Namespace, table: "Table") -> dict[str, Any]:
    """Keywords for `cluster`, `labels` and `submit` that say what kind of data the table is."""
    keywords: dict[str, Any] = {}
    if args.missing == "pairwise":
        keywords["missing"] = "pairwise"
    return keywords


@contextmanager
def places_by_name(table: "Table | Tree") -> Iterator[None]:
    """Restate errors about the array's rows and columns in the words of the file."""
    try:
        yield
    except InputError as error:
        columns = table.columns or table.names  # a distance matrix has no features
        message = error.named(_name(error.row, table.names), _name(error.column, columns))
        raise InputError(message) from None


def _name(place: int | None, names: Sequence[str] | None) -> str | None:
    if place is None:
        return None
    return names[place] if names and place < len(names) else str(place + 1)
