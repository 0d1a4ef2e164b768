"""What can be made from a tree, for `cluster` and for the commands on a saved tree."""

import argparse
from typing import TYPE_CHECKING, Any

from agglo import files
from agglo.cli.cuts import Cut, cut_name
from agglo.cli.output import say
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree
    from agglo_kernels.analysis.pairs import Score

OUTPUTS = {
    "output": (files.TABLE_FORMATS, "the labels, as .csv, .tsv, .xlsx or .parquet (default: -)"),
    "summary": (files.TABLE_FORMATS, "each cluster's size, most typical row and centre"),
    "linkage-out": (files.TABLE_FORMATS, "SciPy's linkage matrix"),
    "newick": (files.NEWICK_FORMATS, "the tree in Newick format"),
    "save": (files.TREE_FORMATS, "the tree, for agglo cut, plot and export"),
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
        add("--score", action="store_true", help="say the silhouette and cophenetic correlation")
    if "newick" in names:
        add("--halve", action="store_true", help="halve Newick's branch lengths, as for UPGMA")
    if "plot" in names:
        add("--title", help="the title of the pictures")
    if "scatter" in names:
        add("--axes", metavar="X,Y", help="the scatter plot's features (default: a projection)")


def requested(args: argparse.Namespace) -> dict[str, str]:
    """The path of each output that was asked for, by the name of its option."""
    paths = {name: getattr(args, name.replace("-", "_"), None) for name in OUTPUTS}
    return {name: path for name, path in paths.items() if path is not None}


def check_sizes(args: argparse.Namespace, table: "Table") -> None:
    """Refuse, before clustering, a table that is too large for the format of its file."""
    from agglo.tables.writing import check_fits

    shapes = {
        "output": (table.rows + len(table.dropped), 2),
        "linkage-out": (table.rows - 1, 4),
        "summary": (1, 3 + len(table.columns)),
    }
    for name, path in requested(args).items():
        if name in shapes:
            check_fits(path, *shapes[name])


def write_tree(outputs: dict[str, str], tree: "Tree", halve: bool) -> None:
    """The outputs that need neither a cut nor the data."""
    from agglo.tables.writing import write_table

    if "save" in outputs:
        tree.save(outputs["save"])
    if "linkage-out" in outputs:
        left, right, height, size = tree.linkage.T
        columns = [left.astype(int), right.astype(int), height, size.astype(int)]
        headings = ("left", "right", "height", "size")
        write_table(outputs["linkage-out"], headings, [c.tolist() for c in columns], header=False)
    if "newick" in outputs:
        text = tree.to_newick(first_row=1, halve=halve) + "\n"
        files.write_text(outputs["newick"], text, files.NEWICK_FORMATS)


def scatter_axes(args: argparse.Namespace, table: "Table | None") -> list[int] | None:
    from agglo.tables.selection import find_all

    if table is None or not getattr(args, "axes", None):
        return None
    axes = find_all(args.axes, table.columns, "--axes")
    if len(axes) != 2:
        raise InputError("--axes takes two features, as X,Y")
    return axes


def write_views(
    args: argparse.Namespace, tree: "Tree", cuts: list[Cut], table: "Table | None"
) -> None:
    """The outputs that show one cut, which is the first."""
    outputs, cut = requested(args), cuts[0]
    if len(cuts) > 1 and (views := [n for n in (*PICTURES, "html", "summary") if n in outputs]):
        say(f"The cut for --{', --'.join(views)} is {cut_name(cut)}.")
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


def silhouette(tree: "Tree", cut: Cut, table: "Table | None") -> "Score | None":
    """None for a cut with fewer than two clusters, which has no silhouette."""
    return tree.silhouette(table, **cut) if tree.cut(**cut).max() > 0 else None


def say_scores(tree: "Tree", cuts: list[Cut], table: "Table | None") -> None:
    """The silhouette of each cut, and the cophenetic correlation of the tree."""
    for cut in cuts:
        name = "Silhouette" if len(cuts) == 1 else f"Silhouette at {cut_name(cut)}"
        _say_score(name, silhouette(tree, cut, table))
    _say_score("Cophenetic correlation", tree.cophenetic_correlation(table))


def _say_score(name: str, score: "Score | None") -> None:
    if score is None:
        say(f"{name}: none, as it needs at least 2 clusters")
    else:
        say(f"{name}: {score.value:.4f}" + " (from a sample)" * score.sampled)


def _write_summary(path: str, tree: "Tree", cut: Cut, table: "Table") -> None:
    from agglo.tables.writing import write_table

    clusters = tree.summary(table, **cut)
    centres = [cluster.centre.tolist() for cluster in clusters if cluster.centre is not None]
    columns: list[Any] = [
        [cluster.label for cluster in clusters],
        [cluster.size for cluster in clusters],
        [cluster.typical_name if tree.names else cluster.typical_row + 1 for cluster in clusters],
        *zip(*centres, strict=True),
    ]
    write_table(path, ["cluster", "size", "typical", *(table.columns if centres else ())], columns)
    if any(cluster.sampled for cluster in clusters):
        say("The typical rows of large clusters were chosen from a sample.")
