"""The options that choose where to cut a tree."""

import argparse
import math
from typing import TYPE_CHECKING, Any

from agglo.cli.output import say
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree

Cut = dict[str, Any]
"""Keywords for the calls of a `Tree` that take a cut."""
_MOST_IN_A_RANGE = 1000
_DYNAMIC_MIN_SIZE = 30


def add_cut_arguments(parser: argparse.ArgumentParser, has_data: bool = True) -> None:
    group = parser.add_argument_group("cutting (default: as saved, or at the widest gap)")
    level = group.add_mutually_exclusive_group().add_argument
    level("-k", type=_counts, help="clusters to make; 2,5 makes two cuts, and 2-10 nine")
    level("--height", metavar="H", type=_heights, help="keep the merges at or below H")
    level("--max-size", metavar="N", type=int, help="the largest branches of at most N rows")
    add = group.add_argument
    if has_data:
        level("--dynamic", action="store_true", help="by the branches' shape, as dynamicTreeCut")
        add("--deep-split", metavar="N", type=int, choices=range(5), help="0 to 4 (default: 1)")
        add("--no-pam", action="store_true", help="give no label to rows between dynamic clusters")
    add("--min-size", metavar="N", type=int, help="smaller clusters get no label")
    add("--min-k", metavar="K", type=int, help="the fewest clusters to suggest")
    add("--max-k", metavar="K", type=int, help="the most clusters to suggest")


def _counts(text: str) -> list[int]:
    found: list[int] = []
    for part in text.split(","):
        first, dash, last = part.partition("-")
        if not (first and dash):
            found.append(int(part))
        elif 0 <= int(last) - int(first) < _MOST_IN_A_RANGE:
            found += range(int(first), int(last) + 1)
        else:
            raise argparse.ArgumentTypeError(f"a range rises, by less than {_MOST_IN_A_RANGE:,}")
    return found


def _heights(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


_counts.__name__, _heights.__name__ = "int", "float"  # argparse names them in its messages


def least_size(args: argparse.Namespace) -> int:
    usual = _DYNAMIC_MIN_SIZE if getattr(args, "dynamic", False) else 1
    return usual if args.min_size is None else int(args.min_size)


def given_cuts(args: argparse.Namespace, rows: int) -> list[Cut]:
    """The cuts on the command line that need no data, checked."""
    from agglo_kernels.analysis.cuts import check_count, check_cut

    check_count("--min-size", least_size(args))
    min_k = 1 if args.min_k is None else args.min_k
    check_count("--min-k", min_k, rows)
    if args.max_k is not None and args.max_k < min_k:
        raise InputError(f"--max-k must be at least {min_k}")
    cuts: list[Cut] = [{"k": k} for k in args.k or ()] + [{"height": h} for h in args.height or ()]
    for cut in cuts:
        check_cut(rows, cut.get("k"), cut.get("height"))
    if args.max_size is not None:
        if args.max_size < least_size(args):
            raise InputError(f"--max-size must be at least {least_size(args)}")
        cuts = [{"max_size": args.max_size}]
    return [cut | {"min_size": least_size(args)} for cut in cuts]


def suggestions(args: argparse.Namespace, tree: "Tree") -> list[tuple[int, float]]:
    """(k, gap), widest gap first. As everywhere, k counts only clusters of at least --min-size."""
    from agglo_kernels.analysis.cuts import large_cluster_counts

    if least_size(args) == 1:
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


def chosen_cuts(args: argparse.Namespace, tree: "Tree", table: "Table | None") -> list[Cut]:
    """The cuts on the command line, or else the saved one, or else the suggested one."""
    if cuts := given_cuts(args, tree.rows):
        return cuts
    if getattr(args, "dynamic", False):
        depth = 1 if args.deep_split is None else args.deep_split
        return [{"labels": tree.dynamic_cut(table, least_size(args), depth, pam=not args.no_pam)}]
    if tree.saved_cut and (args.min_size, args.min_k, args.max_k) == (None, None, None):
        say("Using the cut that was saved with the tree.")
        return [tree.saved_cut]
    (k, gap), *others = suggestions(args, tree)[:3]
    runners_up = "".join(f", then k={other} ({width:.6g})" for other, width in others)
    reason = f"the widest gap between merges ({gap:.6g}){runners_up}"
    if gap == math.inf:
        reason = "the pieces of the graph that no edge joins"
    say(f"No -k or --height: using k={k}, {reason}.")
    return [{"k": k, "min_size": least_size(args)}]


def cut_name(cut: Cut) -> str:
    if "height" in cut:
        return f"height={cut['height']:g}"
    if "max_size" in cut:
        return f"max-size={cut['max_size']}"
    return f"k={cut['k']}" if "k" in cut else "The cut"
