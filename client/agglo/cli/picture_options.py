"""The options that style pictures, and the keywords that they become."""

import argparse
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli.output import say
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options

if TYPE_CHECKING:
    from agglo.tables import Table

HEATMAP_OPTIONS = (
    *("z-score", "cmap", "limits", "gaps", "row-annotations", "column-annotations"),
    *("column-metric", "column-method", "column-tree", "column-k", "column-order", "column-gaps"),
)


def add_picture_arguments(parser: argparse.ArgumentParser, has_data: bool) -> None:
    add = parser.add_argument_group("pictures").add_argument
    add("--title", help="the title of the pictures")
    add("--size", metavar=("WIDTH", "HEIGHT"), nargs=2, type=float, help="in inches")
    add("--dpi", type=float, help="dots per inch (default: 150)")
    add("--sideways", action="store_true", help="lay the dendrogram on its side")
    if not has_data:
        return
    add("--support", metavar="N", type=int, help="label merges with their support in N resamples")
    add("--axes", metavar="X,Y", help="the scatter plot's features (default: a projection)")
    add = parser.add_argument_group("heat map").add_argument
    add("--z-score", action="store_true", help="show each row as z-scores")
    add("--cmap", metavar="NAME", help="one of matplotlib's colour maps")
    add("--limits", metavar=("LOW", "HIGH"), nargs=2, type=float, help="the ends of the colours")
    add("--gaps", action="store_true", help="leave gaps between the clusters")
    add("--row-annotations", metavar="A,B", help="columns of the table to show as bars")
    add("--column-annotations", metavar="FILE", help="a table with a row for each column")
    add("--column-metric", metavar="NAME", type=str.lower, help="default: euclidean")
    add("--column-method", metavar="NAME", type=str.lower, help="default: that of the rows")
    add("--column-tree", metavar="TREE", help="a saved tree of the columns")
    add("--column-k", metavar="K", type=int, help="leave gaps between K clusters of columns")
    add("--column-order", metavar="A,B", help="a fixed order, or 'given' for that of the file")
    add("--column-gaps", metavar="N,M", type=_places, help="gaps after so many ordered columns")


def _places(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def other_inputs(args: argparse.Namespace) -> list[str | None]:
    """The files that these options read, which no output may replace."""
    return [getattr(args, name, None) for name in ("column_annotations", "column_tree")]


def picture_keywords(args: argparse.Namespace, table: "Table | None") -> dict[str, dict[str, Any]]:
    """For each kind of picture, its own keywords. Call it before long work, to find slips early."""
    keywords: dict[str, dict[str, Any]] = {"plot": {}, "scatter": {}, "heatmap": {}}
    if getattr(args, "size", None) or getattr(args, "dpi", None) is not None:
        from agglo.pictures.figures import check_size

        check_size(args.size, args.dpi)
    if getattr(args, "support", None) is not None and args.support < 1:
        raise InputError("--support is a number of resamples, such as 1000")
    keywords["plot"]["sideways"] = getattr(args, "sideways", False)
    if table is None:
        return keywords
    from agglo.tables.selection import find_all

    if getattr(args, "axes", None):
        keywords["scatter"]["features"] = axes = find_all(args.axes, table.columns, "--axes")
        if len(axes) != 2:
            raise InputError("--axes takes two features, as X,Y")
    for name in ("describe", "row_annotations"):
        if wanted := getattr(args, name, None):
            find_all(wanted, list(table.cells or ()), f"--{name.replace('_', '-')}")
    if getattr(args, "heatmap", None):
        names = (name.replace("-", "_") for name in HEATMAP_OPTIONS)
        keywords["heatmap"] = heatmap = {name: getattr(args, name) for name in names}
        Options(args.column_method, args.column_metric).resolved()
        if args.column_tree:
            heatmap["column_tree"] = agglo.load(args.column_tree)
        if args.column_annotations:
            heatmap["column_annotations"] = _read_annotations(args.column_annotations, table)
    return keywords


def _read_annotations(path: str, table: "Table") -> dict[str, dict[str, Any]]:
    """The first column names the table's columns, and each of the others becomes a bar."""
    from agglo.tables.cells import mostly_numbers
    from agglo.tables.formats import read_grid
    from agglo.tables.grid import Grid, Hints
    from agglo.tables.values import numbers_of
    from agglo.tables.wording import listed

    hints = Hints(header_rows=1)
    grid = read_grid(path, hints)
    if not isinstance(grid, Grid):
        raise InputError(f"--column-annotations: {path} is a sparse matrix, not a table")
    names, columns = grid.columns[0].cells(), [c for c in grid.columns[1:] if any(c.cells())]
    wanted = table.columns or table.names or ()
    if not columns or len(set(names)) < len(names) or set(names).isdisjoint(wanted):
        raise InputError(
            f"--column-annotations: {path} needs a header, and a line for each of the table's "
            "columns that gives its name and then its annotations"
        )
    if absent := [name for name in wanted if name not in set(names)]:
        say(f"Note: {path} has no line for {listed(absent)}.")
    found = {}
    for column in columns:
        cells: list[Any] = ["" if c.lower() in hints.missing else c for c in column.cells()]
        if mostly_numbers(cells):
            cells = numbers_of(grid, [column], hints)[0][:, 0].tolist()
        found[column.name] = dict(zip(names, cells, strict=True))
    return found
