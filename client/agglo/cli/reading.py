"""The options that say how to read a table, and what a run says about the reading."""

import argparse
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from agglo.cli.output import say
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree

FORMATS = "CSV or other text, xlsx, Parquet, .npy, .npz, Matrix Market or gzip; - is standard input"
READING_OPTIONS = (
    *("columns", "exclude", "id", "weights", "missing", "na", "transpose"),
    *("categorical", "pairs", "symmetrize"),
    *("header-rows", "skip-rows", "delimiter", "decimal", "encoding", "sheet"),
)
IMPLIED_METRICS = {
    **dict.fromkeys(("pairs", "similarity", "symmetrize"), "precomputed"),
    "categorical": "gower",
}
"""These options make sense under one metric only, so it need not be named."""
_SWAYED_BY_SCALE = (
    *(None, "euclidean", "sqeuclidean", "cityblock", "manhattan", "chebyshev", "minkowski"),
    *("cosine", "correlation", "spearman"),
)
_LOOKALIKE = re.compile(r"(the data looks like [^:]*):")
_READ_BY = {
    "a list of pairs": "--pairs",
    "matrix of similarities": "--similarity",
    "not symmetric": "--metric precomputed --symmetrize for the mean of both sides",
    "distance matrix": "--metric precomputed",
}
"""What the kernels say that bare numbers look like, and the options that read such a file."""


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
    add("--categorical", metavar="A,B", action="append", help="for gower: numbers that are codes")
    add(
        "--missing",
        metavar="HOW",
        help="error (the default), drop-rows, drop-columns, median or pairwise",
    )
    add("--na", metavar="TEXT", action="append", help="another way to write a missing value")
    add("--transpose", action="store_true", help="cluster the columns")
    add(
        "--pairs",
        metavar="A,B,DISTANCE",
        nargs="?",
        const=True,
        help="each line has two items and their distance (default: the first three columns)",
    )
    add("--symmetrize", action="store_true", help="take the mean of a pair's different distances")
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
    for option, metric in IMPLIED_METRICS.items():
        if options.get(option) and args.metric != metric:
            raise InputError(f"--{option} is for --metric {metric}, not {args.metric}")
    if args.metric == "gower":
        options.setdefault("categorical", True)
    if args.metric == "precomputed":
        options |= {"distances": True, "similarity": getattr(args, "similarity", False)}
    table = read_table(args.file, keep_cells=keep_cells, **options)
    for line in table.report():
        say(line)
    could_scale = "scale" in args and not args.scale and args.metric in _SWAYED_BY_SCALE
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
    if args.similarity:
        keywords["similarity"] = True
    if args.absent is not None and table.is_sparse:
        keywords["absent"] = args.absent
    elif args.absent is not None:
        say("Note: every pair has a distance, so --absent changes nothing.")
    if args.adjacent:
        keywords["connectivity"] = "adjacent"
    elif args.graph is not None:
        from agglo.tables.edges import read_edges

        try:
            keywords["connectivity"], notes = read_edges(args.graph, table)
        except InputError as error:
            raise InputError(f"--graph {args.graph}: {error}") from None
        say(" ".join(notes))
    return keywords


@contextmanager
def places_by_name(table: "Table | Tree") -> Iterator[None]:
    """Restate errors about the array's rows and columns in the words of the file."""
    try:
        yield
    except InputError as error:
        columns = table.columns or table.names  # a distance matrix has no features
        row, other = _name(error.row, table.names), _name(error.other_row, table.names)
        message = error.named(row, _name(error.column, columns), other)
        raise InputError(_with_options(message)) from None


def _with_options(message: str) -> str:
    """The kernels' advice is for people who hold an array. Here an option does the same."""
    if found := _LOOKALIKE.match(message):
        for sign, options in _READ_BY.items():
            if sign in found[1]:
                return (
                    f"{found[1]}: use {options}; if the rows really are observations, "
                    "name a metric, as in --metric euclidean"
                )
    if "its mirror image is" in message and "--symmetrize" not in message:
        return f"{message}; --symmetrize takes the mean of both sides"
    return message.replace("the option absent", "--absent").replace("set absent", "set --absent")


def _name(place: int | None, names: Sequence[str] | None) -> str | None:
    if place is None:
        return None
    return names[place] if names and place < len(names) else str(place + 1)
