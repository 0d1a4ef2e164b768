"""The labels of cuts: their table, their sizes, and a warning when they are of little use."""

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agglo.cli.cuts import Cut, cut_name
from agglo.cli.output import say
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.source import Source
    from agglo.tables import Table
    from agglo.tree import Tree
    from agglo_kernels.runtime.arrays import Ints


def write_tree_cuts(
    args: argparse.Namespace, tree: "Tree", cuts: list[Cut], table: "Table | None"
) -> None:
    labels = [tree._one_cut(cut) for cut in cuts]
    write_cuts(args, cuts, labels, table or tree)
    if len(cuts) == 1:
        _warn_if_lopsided(tree, labels[0])


def write_cuts(
    args: argparse.Namespace, cuts: list[Cut], labels: list["Ints"], rows: "Table | Tree"
) -> None:
    """Write the labels of each cut beside the rows' names or cells, and say the clusters' sizes."""
    import numpy as np

    from agglo.source import Source
    from agglo.tree import Tree

    levels = list(map(cut_name, cuts))
    for level, column in zip(levels, labels, strict=True):
        say(f"{level}: {_sizes(column)}.")
    headings = ["cluster"] if len(cuts) == 1 else [f"cluster {level}" for level in levels]
    source = rows.source if isinstance(rows, Tree) else Source.of(rows)
    columns = _cells(source.lined_up(np.column_stack(labels)))
    if getattr(args, "keep_columns", False) and not isinstance(rows, Tree):
        _write_beside_cells(args.output, rows, headings, columns)
    else:
        _write_beside_names(args.output, source, rows.names, headings, columns)


def _sizes(labels: "Ints") -> str:
    import numpy as np

    from agglo.tables.wording import counted

    sizes, outside = np.bincount(labels[labels >= 0]), int((labels < 0).sum())
    shown = ", ".join(
        [*(f"{size:,}" for size in sizes[:10].tolist()), *["..."] * (len(sizes) > 10)]
    )
    text = f"{counted(len(sizes), 'cluster')} of {shown or 0} rows"
    return text + f"; {outside:,} more have no label" * (outside > 0)


def _cells(labels: "Ints") -> list[list[Any]]:
    """A column for each cut. The label of a row in no cluster is left empty."""
    columns: list[list[Any]] = labels.T.tolist()
    if labels.min() < 0:
        columns = [[label if label >= 0 else None for label in column] for column in columns]
    return columns


def _write_beside_names(
    path: str | None,
    source: "Source",
    names: Sequence[str] | None,
    headings: list[str],
    columns: list[list[Any]],
) -> None:
    from agglo.source import id_heading
    from agglo.tables.writing import write_table

    names = source.all_names(names)
    first = range(1, len(columns[0]) + 1) if names is None else names
    write_table(
        path or "-",
        [id_heading(source.id, names is not None, headings), *headings],
        [first, *columns],
    )


def cells_to_keep(table: "Table") -> dict[str, Any]:
    if not table.cells:
        raise InputError("--keep-columns: this kind of file has no columns to repeat")
    return table.cells


def _write_beside_cells(
    path: str | None, table: "Table", headings: list[str], columns: list[list[Any]]
) -> None:
    from agglo.tables.writing import write_table

    cells = cells_to_keep(table)
    while not cells.keys().isdisjoint(headings):
        headings = [f"new {heading}" for heading in headings]
    write_table(path or "-", [*cells, *headings], [*cells.values(), *columns])


def _warn_if_lopsided(tree: "Tree", labels: "Ints") -> None:
    """The cut that it advises has been tried."""
    from agglo.scores import is_lopsided, largest_share

    if not is_lopsided(labels):
        return
    ways = []
    least = max(tree.rows // 100, 2)
    for most in (tree.rows // 4, tree.rows // 2):
        even = tree.cut(max_size=most, min_size=least)
        if even.max() > 0 and (even >= 0).mean() > 0.5:
            ways = [f"--max-size {most} --min-size {least} gives {_sizes(even)}."]
            break
    ways.append(
        "-k 2-10 --score compares other cuts."
        if tree.pieces == 1
        else "A larger -k divides the pieces."
    )
    if tree.options.method != "ward" and tree.options.metric in ("euclidean", "cosine"):
        instead = " --scale unit, in place of cosine," * (tree.options.metric == "cosine")
        ways.append(f"--method ward{instead} tends to give clusters of more equal size.")
    say(f"Note: this cut is lopsided: one cluster holds {largest_share(labels):.1%} of the rows.")
    for way in ways:
        say(f"  {way}")
