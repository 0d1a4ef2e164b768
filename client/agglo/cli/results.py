"""What can be made from a tree, for `cluster` and for the commands on a saved tree."""

import argparse
from copy import copy
from typing import TYPE_CHECKING, Any

from agglo import files
from agglo.cli.cuts import Cut, chosen_cuts, cut_name
from agglo.cli.labels import cells_to_keep
from agglo.cli.output import say
from agglo.cli.picture_options import add_picture_arguments
from agglo.cli.reports import write_summary

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree

OUTPUTS = {
    "output": (files.TABLE_FORMATS, "the labels, as .csv, .tsv, .xlsx or .parquet (default: -)"),
    "summary": (files.TABLE_FORMATS, "each cluster's size, centre and what sets it apart"),
    "score-table": (files.TABLE_FORMATS, "the scores of each cut"),
    "score-plot": (files.PICTURE_FORMATS, "those scores against k"),
    "linkage-out": (files.TABLE_FORMATS, "SciPy's linkage matrix"),
    "newick": (files.NEWICK_FORMATS, "the tree in Newick format"),
    "save": (files.TREE_FORMATS, "the tree and its cut, for agglo cut, assign, plot and export"),
    "plot": (files.PICTURE_FORMATS, "a dendrogram (.png, .svg or .pdf)"),
    "scatter": (files.PICTURE_FORMATS, "a scatter plot of the clusters"),
    "heatmap": (files.PICTURE_FORMATS, "a clustered heat map"),
    "html": (files.PAGE_FORMATS, "an interactive page that works offline"),
}
"""The formats and the help of each option that names an output."""
PICTURES = ("plot", "scatter", "heatmap")


def add_output_arguments(parser: argparse.ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("output")
    add = group.add_argument
    for name in names:
        short = ["-o"] if name == "output" else []
        add(*short, f"--{name}", metavar="FILE", help=OUTPUTS[name][1])
    if "summary" in names:
        add_keep_columns(group)
        add("--score", action="store_true", help="print a table of each cut's scores")
    if "summary" in names or "heatmap" in names:
        add("--describe", metavar="A,B", help="other columns by which to describe the clusters")
    if "newick" in names:
        add("--halve", action="store_true", help="halve Newick's branch lengths, as for UPGMA")
    if "plot" in names:
        add_picture_arguments(parser, has_data="heatmap" in names)


def add_keep_columns(group: Any) -> None:
    group.add_argument("--keep-columns", action="store_true", help="repeat the input's columns")


def requested(args: argparse.Namespace) -> dict[str, str]:
    """The path of each output that was asked for, by the name of its option."""
    paths = {name: getattr(args, name.replace("-", "_"), None) for name in OUTPUTS}
    return {name: path for name, path in paths.items() if path is not None}


def needs_cells(args: argparse.Namespace) -> bool:
    """Whether an output tells of columns that are not clustered."""
    names = ("keep_columns", "summary", "describe", "row_annotations")
    return any(getattr(args, name, None) for name in names)


def check_sizes(args: argparse.Namespace, table: "Table") -> None:
    """Refuse, before clustering, a table that is too large for the format of its file."""
    from agglo.tables.writing import check_fits

    kept = len(cells_to_keep(table)) if getattr(args, "keep_columns", False) else 1
    shapes = {
        "output": (table.rows + len(table.dropped), kept + 1),
        "linkage-out": (table.rows - 1, 4),
        "summary": (1, 4 + len(table.columns)),
    }
    for name, path in requested(args).items():
        if name in shapes:
            check_fits(path, *shapes[name])


def support_of(args: argparse.Namespace, tree: "Tree", table: "Table | None") -> Any:
    if not getattr(args, "support", None):
        return None
    say(f"Clustering {args.support:,} resamples of the columns.")
    return tree.support(table, args.support)


def write_tree(outputs: dict[str, str], tree: "Tree", halve: bool, support: Any = None) -> None:
    """The outputs for other programs, which need no cut."""
    from agglo.tables.writing import write_table

    if "linkage-out" in outputs:
        left, right, height, size = tree.linkage.T
        columns = [left.astype(int), right.astype(int), height, size.astype(int)]
        headings = ("left", "right", "height", "size")
        write_table(outputs["linkage-out"], headings, [c.tolist() for c in columns], header=False)
    if "newick" in outputs:
        text = tree.to_newick(first_row=1, halve=halve, support=support) + "\n"
        files.write_text(outputs["newick"], text, files.NEWICK_FORMATS)


def cuts_saved(args: argparse.Namespace, tree: "Tree", table: "Table | None") -> list[Cut]:
    """The chosen cuts. --save keeps the tree even if they fail, and the cut if there is one."""
    remembered: Cut = {}
    tree_to_save = copy(tree)
    tree_to_save.saved_cut = {}
    try:
        cuts = chosen_cuts(args, tree, table)
        if args.save and len(cuts) == 1:
            tree._one_cut(cuts[0])
            remembered = cuts[0]
    finally:
        if args.save:
            tree_to_save.save(args.save, **remembered)
    return cuts


def write_views(
    args: argparse.Namespace,
    tree: "Tree",
    cuts: list[Cut],
    table: "Table | None",
    keywords: dict[str, dict[str, Any]],
) -> None:
    """The summary of every cut, and the pictures of the first, with their `picture_keywords`."""
    outputs, cut = requested(args), cuts[0]
    if "summary" in outputs and table is not None:
        write_summary(args, tree, cuts, table)
    if len(cuts) > 1 and (views := [name for name in (*PICTURES, "html") if name in outputs]):
        say(f"The cut for --{', --'.join(views)} is {cut_name(cut)}.")
    style = cut | {"title": getattr(args, "title", None), "first_row": 1}
    if "html" in outputs:
        tree.to_html(outputs["html"], data=table, describe=getattr(args, "describe", None), **style)
    style |= {name: getattr(args, name, None) for name in ("size", "dpi")}
    if "plot" in outputs:
        tree.plot(outputs["plot"], **keywords["plot"], **style)
    if "scatter" in outputs:
        tree.scatter(table, outputs["scatter"], **keywords["scatter"], **style)
    if "heatmap" in outputs:
        tree.heatmap(table, outputs["heatmap"], **keywords["heatmap"], **style)
