"""Reading a file for a saved tree, in the way that the tree was made."""

import argparse
from copy import copy
from typing import TYPE_CHECKING

from agglo.cli.output import say
from agglo.cli.reading import read
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree


def clustered_table(args: argparse.Namespace, tree: "Tree", keep_cells: bool) -> "Table":
    """The table that the tree was made from, with the same features."""
    args = _as_made(args, tree)
    if args.transpose and not args.columns:  # the file's columns are the tree's rows
        is_whole = len(set(tree.names or ())) == tree.rows and args.missing != "drop-columns"
        args.columns = list(tree.names or ()) if is_whole else None
    table = read(args, keep_cells)
    if table.rows != tree.rows:
        raise InputError(f"the tree has {tree.rows:,} rows, but {args.file} gives {table.rows:,}")
    for ours, theirs in zip(tree.names or (), table.names or (), strict=False):
        if ours != theirs:
            raise InputError(f"the tree has row {ours!r} where {args.file} has {theirs!r}")
    if table.weights is not None and (
        tree.weights is None or (table.weights != tree.weights).any()
    ):
        raise InputError("the tree was not made with these --weights: cluster again to use them")
    return table


def new_table(args: argparse.Namespace, tree: "Tree", clustered: "Table") -> "Table":
    """The rows to assign. Their gaps are met as those of the clustered rows were."""
    import numpy as np

    args = _as_made(args, tree)
    args.file, args.weights = args.new, None
    if args.metric == "precomputed":  # not square: a line of distances for each new row
        args.metric = "euclidean"
    fill = args.missing == "median"
    args.missing = {"median": "pairwise", "drop-columns": None}.get(args.missing, args.missing)
    table = read(args, args.keep_columns)
    if fill and (gaps := np.isnan(table.values)).any():
        medians = dict(zip(clustered.columns, np.median(clustered.values, axis=0), strict=True))
        table.values = np.where(
            gaps, [medians.get(name, np.nan) for name in table.columns], table.values
        )
        say(f"Gaps in {args.file} were filled with the medians of the clustered rows.")
    return table


def _as_made(args: argparse.Namespace, tree: "Tree") -> argparse.Namespace:
    """What the command line leaves open is as the tree remembers it."""
    args, source, options = copy(args), tree.source, tree.options
    args.metric, args.similarity = options.metric, options.similarity
    dropping = "drop-rows" if source.dropped and not args.transpose else None
    args.missing = args.missing or source.missing or options.missing or dropping
    if args.id is None:
        args.id = source.id
    if tree.columns and options.metric != "precomputed" and not args.transpose:
        args.columns = args.columns or list(tree.columns)
        args.categorical = [tree.columns[place] for place in options.categorical] or None
    return args
