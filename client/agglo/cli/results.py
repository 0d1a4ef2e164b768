"""What can be made from a tree, for `cluster` and for the commands on a saved tree."""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import TYPE_CHECKING, Any

from agglo.cli.output import destination, inert, say, write_csv, write_labels
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree
    from agglo_kernels.arrays import Ints

Cut = dict[str, Any]
"""Keywords for `Tree.cut`: k or height, and min_size."""

OUTPUTS = {
    "summary": "each cluster's size, most typical row and centre, as CSV",
    "linkage-out": "SciPy's linkage matrix, as CSV",
    "newick": "the tree in Newick format",
    "save": "the tree, for agglo cut, plot and export",
    "plot": "a dendrogram (.png, .svg or .pdf)",
    "scatter": "a scatter plot of the clusters",
    "heatmap": "a clustered heat map",
    "html": "an interactive page that works offline",
}
PICTURES = ("plot", "scatter", "heatmap")
_FILES_ONLY = (*PICTURES, "save", "html")


def add_cut_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("cutting (default: at the widest gap between merges)")
    level = group.add_mutually_exclusive_group()
    level.add_argument("-k", type=_list_of(int), help="clusters to make; 2,5 makes two cuts")
    level.add_argument(
        "--height", metavar="H", type=_list_of(float), help="keep the merges at or below H"
    )
    add = group.add_argument
    add("--min-size", metavar="N", type=int, default=1, help="smaller clusters get no label")
    add("--min-k", metavar="K", type=int, default=1, help="the fewest clusters to suggest")
    add("--max-k", metavar="K", type=int, help="the most clusters to suggest")


def _list_of(kind: type) -> Callable[[str], list[Any]]:
    def parse(text: str) -> list[Any]:
        return [kind(part) for part in text.split(",")]

    parse.__name__ = kind.__name__  # argparse names it in its message
    return parse


def add_output_arguments(parser: argparse.ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("output")
    add = group.add_argument
    for name in names:
        if name == "output":
            add("-o", "--output", metavar="FILE", help="the labels (default: standard output)")
        else:
            add(f"--{name}", metavar="FILE", help=OUTPUTS[name])
    if "summary" in names:
        add("--score", action="store_true", help="say the silhouette and cophenetic correlation")
    if "plot" in names:
        add("--title", help="the title of the pictures")
        add("--axes", metavar="X,Y", help="the scatter plot's features (default: a projection)")


def requested(args: argparse.Namespace) -> dict[str, str]:
    """The path of each output that was asked for, by the name of its option."""
    paths = {name: getattr(args, name.replace("-", "_"), None) for name in ("output", *OUTPUTS)}
    return {name: path for name, path in paths.items() if path is not None}


def check_paths(outputs: dict[str, str], *inputs: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    from agglo.files import check_writable
    from agglo.pictures.formats import check_picture_path

    taken = {_identity(path, sys.stdin): "the input" for path in inputs if path is not None}
    for name, path in outputs.items():
        if path != "-":
            (check_picture_path if name in PICTURES else check_writable)(path)
        elif name in _FILES_ONLY:
            raise InputError(f"--{name} needs the name of a file")
        identity = _identity(path, sys.stdout) or (path if path == "-" else None)
        if identity is not None and identity in taken:
            place = "standard output" if path == "-" else path
            raise InputError(f"--{name} would write to {place}, which is {taken[identity]}")
        taken[identity] = f"taken by --{name}"


def _identity(path: str, standard_stream: Any) -> object:
    """Equal for all names of one file, links included; None for pipes and devices."""
    with suppress(OSError):
        status = os.fstat(standard_stream.fileno()) if path == "-" else Path(path).stat()
        return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None
    return None if path == "-" else os.path.realpath(path)


def given_cuts(args: argparse.Namespace, rows: int) -> list[Cut]:
    """The cuts on the command line, checked."""
    from agglo_kernels.cuts import check_count, check_cut

    check_count("--min-size", args.min_size)
    check_count("--min-k", args.min_k, rows)
    if args.max_k is not None and args.max_k < args.min_k:
        raise InputError(f"--max-k must be at least {args.min_k}")
    cuts: list[Cut] = [{"k": k} for k in args.k or ()] + [{"height": h} for h in args.height or ()]
    for cut in cuts:
        check_cut(rows, cut.get("k"), cut.get("height"))
    return [cut | {"min_size": args.min_size} for cut in cuts]


def chosen_cuts(args: argparse.Namespace, tree: "Tree") -> list[Cut]:
    """The cuts on the command line, or else the suggested one."""
    if cuts := given_cuts(args, tree.rows):
        return cuts
    (k, gap), *others = tree.suggest_k(args.min_k, args.max_k)[:3]
    runners_up = "".join(f", then k={other} ({width:.6g})" for other, width in others)
    say(f"No -k or --height: using k={k}, the widest gap between merges ({gap:.6g}){runners_up}.")
    if args.min_size > 1:  # the gap is between k clusters of any size
        k = max(1, int((_sizes(tree.cut(k)) >= args.min_size).sum()))
    return [{"k": k, "min_size": args.min_size}]


def _sizes(labels: "Ints") -> "Ints":
    import numpy as np

    return np.bincount(labels[labels >= 0])


def write_cuts(
    path: str | None,
    cuts: list[Cut],
    labels: list["Ints"],
    source: "Table | Tree",
) -> None:
    """Write the labels of each cut beside the rows' names, and say the clusters' sizes."""
    import numpy as np

    from agglo.tree import Tree

    levels = [f"k={cut['k']}" if "k" in cut else f"height={cut['height']:g}" for cut in cuts]
    for level, column in zip(levels, labels, strict=True):
        sizes, outside = _sizes(column), int((column < 0).sum())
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


def write_tree(outputs: dict[str, str], tree: "Tree") -> None:
    """The outputs that need neither a cut nor the data."""
    if "save" in outputs:
        tree.save(outputs["save"])
    if "linkage-out" in outputs:
        ids_and_sizes = tree.linkage[:, [0, 1, 3]].astype(int).T.tolist()
        merges = zip(*ids_and_sizes[:2], tree.linkage[:, 2].tolist(), ids_and_sizes[2], strict=True)
        write_csv(outputs["linkage-out"], (), merges)
    if "newick" in outputs:
        with destination(outputs["newick"]) as file:
            file.write(tree.to_newick(first_row=1).rstrip("\n").encode(errors="replace") + b"\n")


def scatter_axes(args: argparse.Namespace, table: "Table | None") -> list[int] | None:
    from agglo.tables.selection import find_all

    if table is None or not getattr(args, "axes", None):
        return None
    axes = find_all(args.axes, table.columns, "--axes")
    if len(axes) != 2:
        raise InputError("--axes takes two features, as X,Y")
    return axes


def write_views(args: argparse.Namespace, tree: "Tree", cut: Cut, table: "Table | None") -> None:
    """The outputs that show one cut."""
    outputs = requested(args)
    style = cut | {"title": getattr(args, "title", None), "first_row": 1}
    if "plot" in outputs:
        tree.plot(outputs["plot"], **style)
    if "html" in outputs:
        tree.to_html(outputs["html"], **style)
    if "scatter" in outputs:
        tree.scatter(table, outputs["scatter"], features=scatter_axes(args, table), **style)
    if "heatmap" in outputs:
        tree.heatmap(table, outputs["heatmap"], **style)
    if "summary" in outputs and table is not None:
        _write_summary(outputs["summary"], tree, cut, table)
    if getattr(args, "score", False):
        scores = {
            "Silhouette": tree.silhouette(table, **cut),
            "Cophenetic correlation": tree.cophenetic_correlation(table),
        }
        for name, score in scores.items():
            say(f"{name}: {score.value:.4f}" + " (from a sample)" * score.sampled)


def _write_summary(path: str, tree: "Tree", cut: Cut, table: "Table") -> None:
    clusters = tree.summary(table, **cut)
    has_centres = any(cluster.centre is not None for cluster in clusters)
    rows = (
        [
            cluster.label,
            cluster.size,
            inert(tree.names[cluster.typical_row]) if tree.names else cluster.typical_row + 1,
            *(() if cluster.centre is None else cluster.centre.tolist()),
        ]
        for cluster in clusters
    )
    write_csv(path, ["cluster", "size", "typical", *(table.columns if has_centres else ())], rows)
    if any(cluster.sampled for cluster in clusters):
        say("The typical rows of large clusters were chosen from a sample.")
