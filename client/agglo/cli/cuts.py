"""The options that choose where to cut a tree, and the labels that result."""

import argparse
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from agglo.cli.output import say, write_labels
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree
    from agglo_kernels.runtime.arrays import Ints

Cut = dict[str, Any]
"""Keywords for `Tree.cut`: k or height, and min_size."""


def add_cut_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cutting (default: at the widest gap between merges)")
    level = group.add_mutually_exclusive_group()
    level.add_argument("-k", type=_list_of(int), help="clusters to make; 2,5 makes two cuts")
    level.add_argument(
        "--height", metavar="H", type=_list_of(float), help="keep the merges at or below H"
    )
    add = group.add_argument
    add("--min-size", metavar="N", type=int, default=1, help="smaller clusters get no label")
    add("--min-k", metavar="K", type=int, help="the fewest clusters to suggest")
    add("--max-k", metavar="K", type=int, help="the most clusters to suggest")


def _list_of(kind: type) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        return [kind(part) for part in text.split(",")]

    parse.__name__ = kind.__name__  # argparse names it in its message
    return parse


def given_cuts(args: argparse.Namespace, rows: int) -> list[Cut]:
    """The cuts on the command line, checked."""
    from agglo_kernels.analysis.cuts import check_count, check_cut

    check_count("--min-size", args.min_size)
    min_k = 1 if args.min_k is None else args.min_k
    check_count("--min-k", min_k, rows)
    if args.max_k is not None and args.max_k < min_k:
        raise InputError(f"--max-k must be at least {min_k}")
    cuts: list[Cut] = [{"k": k} for k in args.k or ()] + [{"height": h} for h in args.height or ()]
    for cut in cuts:
        check_cut(rows, cut.get("k"), cut.get("height"))
    return [cut | {"min_size": args.min_size} for cut in cuts]


def suggestions(args: argparse.Namespace, tree: "Tree") -> list[tuple[int, float]]:
    """(k, gap), widest gap first. As everywhere, k counts only clusters of at least --min-size."""
    from agglo_kernels.analysis.cuts import large_cluster_counts

    if args.min_size == 1:
        return tree.suggest_k(args.min_k or 1, args.max_k)
    large_after = large_cluster_counts(tree.linkage, args.min_size).tolist()
    most = args.max_k or tree.rows
    fewest = args.min_k or min(2, most)
    gaps: dict[int, float] = {}
    for k, gap in tree.suggest_k():
        if fewest <= (count := large_after[tree.rows - k]) <= most:
            gaps.setdefault(count, gap)
    if not gaps:
        raise InputError(
            f"no gap between merges leaves {fewest} or more clusters of at least "
            f"{args.min_size:,} rows: lower --min-size, or choose the cut with -k or --height"
        )
    return list(gaps.items())


def chosen_cuts(args: argparse.Namespace, tree: "Tree") -> list[Cut]:
    """The cuts on the command line, or else the suggested one."""
    if cuts := given_cuts(args, tree.rows):
        return cuts
    (k, gap), *others = suggestions(args, tree)[:3]
    if gap == math.inf:
        say(f"No -k or --height: using k={k}, the pieces of the graph that no edge joins.")
        return [{"k": k, "min_size": args.min_size}]
    runners_up = "".join(f", then k={other} ({width:.6g})" for other, width in others)
    say(f"No -k or --height: using k={k}, the widest gap between merges ({gap:.6g}){runners_up}.")
    return [{"k": k, "min_size": args.min_size}]


def cut_name(cut: Cut) -> str:
    return f"k={cut['k']}" if "k" in cut else f"height={cut['height']:g}"


def write_cuts(
    path: str | None,
    cuts: list[Cut],
    labels: list["Ints"],
    source: "Table | Tree",
) -> None:
    """Write the labels of each cut beside the rows' names, and say the clusters' sizes."""
    import numpy as np

    from agglo.tree import Tree

    levels = list(map(cut_name, cuts))
    for level, column in zip(levels, labels, strict=True):
        sizes, outside = np.bincount(column[column >= 0]), int((column < 0).sum())
        shown = ", ".join(f"{size:,}" for size in sizes[:10].tolist()) or "0"
        say(
            f"{level}: {len(sizes):,} cluster{'s' * (len(sizes) != 1)} of {shown}"
            + ", ..." * (len(sizes) > 10)
            + (f" rows; {outside:,} more in smaller ones have no label." if outside else " rows.")
        )
    headings = ["cluster"] if len(cuts) == 1 else [f"cluster {level}" for level in levels]
    side_by_side = np.column_stack(labels)
    if isinstance(source, Tree):
        write_labels(path, side_by_side, source.names, headings=headings)
    else:
        lined_up = source.lined_up(side_by_side)
        write_labels(path, lined_up, source.all_names, id_column=source.id, headings=headings)
