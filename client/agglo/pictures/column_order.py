"""How the columns of a heat map are arranged: by a tree of their own, or in a fixed order."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from agglo.pictures.cells import Cells
from agglo.pictures.colouring import method_of
from agglo.pictures.side import MOST_GAPS, gaps_between
from agglo.tables.selection import find_all
from agglo.tree_data import TreeData
from agglo_kernels import engine
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Ints


class ColumnOptions(TypedDict, total=False):
    column_metric: str | None
    column_method: str | None
    column_tree: TreeData | None
    column_k: int | None
    column_order: str | Sequence[str | int] | None
    column_gaps: Sequence[int] | None


class Arrangement(NamedTuple):
    order: Ints
    gaps: Sequence[int]
    caption: str
    tree: TreeData | None = None


def arrange(
    row_tree: TreeData, cells: Cells, options: ColumnOptions, cut_gaps: Sequence[int]
) -> Arrangement:
    """`cut_gaps` are those between the rows, which a square of distances has on both sides."""
    given = {name for name, value in options.items() if value is not None}
    for name, allowed in (
        ("column_order", {"column_gaps"}),
        ("column_tree", {"column_k"}),
        ("column_gaps", {"column_order"}),
    ):
        if name in given and (others := given - {name} - allowed):
            raise InputError(f"{name} cannot go with {min(others)}")
    if (order := options.get("column_order")) is not None:
        places = _fixed_order(order, cells.columns)
        return Arrangement(
            places, _checked_gaps(options.get("column_gaps"), len(places)), "in a fixed order"
        )
    if "column_gaps" in given:
        raise InputError("column_gaps needs column_order; column_k opens gaps in a column tree")
    tree, gaps = options.get("column_tree"), []
    if tree is not None:
        leaves = _places_of(tree, cells.columns)[tree.leaves]
    elif row_tree.options.metric == "precomputed" and given <= {"column_k"}:
        tree, leaves, gaps = row_tree, row_tree.leaves, list(cut_gaps)
    else:
        tree = _clustered(row_tree, cells, options)
        leaves = tree.leaves
    if (k := options.get("column_k")) is not None:
        gaps = gaps_between(tree._one_cut({"k": k})[tree.leaves])
    return Arrangement(leaves, gaps, method_of(tree) or "by a given tree", tree)


def _clustered(row_tree: TreeData, cells: Cells, options: ColumnOptions) -> TreeData:
    metric, method = options.get("column_metric") or "euclidean", options.get("column_method")
    missing = "pairwise" if np.isnan(cells.values).any() else None
    if metric == "precomputed":
        raise InputError("column_metric cannot be precomputed: give a column_tree")
    if method is None:  # the rows' own, where it applies
        rows = row_tree.options.resolved()
        fits = not rows.linkage.geometric or (metric == "euclidean" and missing is None)
        method = rows.method if fits else "average"
    wanted = Options(method, metric, device="cpu", missing=missing)
    try:
        return TreeData(engine.linkage(cells.values.T, wanted), options=wanted.resolved())
    except InputError as error:
        cause = error.named(None if error.row is None else cells.columns[error.row], None)
        raise InputError(f"cannot cluster the heat map's columns, taken as rows: {cause}") from None


def _fixed_order(order: str | Sequence[str | int], columns: list[str]) -> Ints:
    if isinstance(order, str) and order == "given":
        return np.arange(len(columns))
    numbered = not isinstance(order, str) and all(isinstance(at, int | np.integer) for at in order)
    names = order if isinstance(order, str) else list(map(str, order))
    places = np.array(order if numbered else find_all(names, columns, "column_order"), np.int64)
    if sorted(places.tolist()) != list(range(len(columns))):
        raise InputError(
            f'column_order must name each of the {len(columns):,} columns once, or be "given"'
        )
    return places


def _checked_gaps(gaps: Sequence[int] | None, count: int) -> list[int]:
    wanted = set(() if gaps is None else gaps)
    if len(wanted) > MOST_GAPS or not wanted <= set(range(1, count)):
        raise InputError(f"column_gaps takes up to {MOST_GAPS} whole numbers from 1 to {count - 1}")
    return sorted(map(int, wanted))


def _places_of(tree: TreeData, columns: list[str]) -> Ints:
    """For each leaf of a given tree, its column: by name where the tree has names."""
    if not isinstance(tree, TreeData) or tree.rows != len(columns):
        raise InputError(
            f"column_tree must be a Tree with a leaf for each of {len(columns):,} columns"
        )
    if tree.names is None or list(tree.names) == columns:
        return np.arange(len(columns))
    places = {name: place for place, name in enumerate(columns)}
    if len(places) < len(columns) or set(tree.names) != places.keys():
        raise InputError("the leaves of column_tree do not have the names of the columns")
    return np.array([places[name] for name in tree.names])
