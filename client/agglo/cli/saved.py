"""`agglo cut`, `agglo plot` and `agglo export`: use a saved tree without clustering again."""

import argparse
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli import results
from agglo.cli.output import write_csv
from agglo.cli.reading import add_table_arguments, places_by_name, read
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree


def add_parser(subparsers: Any) -> None:
    def command(name: str, purpose: str) -> Any:
        usage = "%(prog)s TREE [options]"
        parser = subparsers.add_parser(name, help=purpose, description=purpose, usage=usage)
        parser.add_argument("tree", metavar="TREE", help="a file from agglo cluster --save")
        return parser

    parser = command("cut", "label the rows of a saved tree")
    parser.add_argument("--suggest", action="store_true", help="list the ten widest gaps instead")
    results.add_cut_arguments(parser)
    results.add_output_arguments(parser, "output", "summary")
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=cut)

    parser = command("plot", "draw a saved tree")
    parser.add_argument("-o", "--output", dest="plot", metavar="FILE", help="the same as --plot")
    results.add_cut_arguments(parser)
    results.add_output_arguments(parser, *results.PICTURES, "html")
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=plot)

    parser = command("export", "write a saved tree for other programs (default: Newick)")
    parser.add_argument("-o", "--output", dest="newick", metavar="FILE", help="as --newick")
    results.add_output_arguments(parser, "newick", "linkage-out")
    parser.set_defaults(run=export)


def cut(args: argparse.Namespace) -> None:
    results.check_paths({"output": "-"} | results.requested(args), args.tree, args.file)
    tree = agglo.load(args.tree)
    if args.suggest:
        write_csv(args.output, ("k", "gap"), tree.suggest_k(args.min_k, args.max_k)[:10])
        return
    table = _data(args, tree)
    cuts = results.chosen_cuts(args, tree)
    _write_views(args, tree, cuts[0], table)
    results.write_cuts(args.output, cuts, [tree.cut(**cut) for cut in cuts], table or tree)


def plot(args: argparse.Namespace) -> None:
    if not (outputs := results.requested(args)):
        raise InputError("name a picture to write: -o tree.png, --html, --scatter or --heatmap")
    results.check_paths(outputs, args.tree, args.file)
    tree = agglo.load(args.tree)
    table = _data(args, tree)
    _write_views(args, tree, results.chosen_cuts(args, tree)[0], table)


def export(args: argparse.Namespace) -> None:
    outputs = results.requested(args) or {"newick": "-"}
    results.check_paths(outputs, args.tree)
    results.write_tree(outputs, agglo.load(args.tree))


def _data(args: argparse.Namespace, tree: "Tree") -> "Table | None":
    """The table that the tree was made from, with the same features."""
    if args.file is None:
        for name in ("summary", "score", "scatter", "heatmap"):
            if getattr(args, name, None):
                raise InputError(f"--{name} needs the table too, which a tree lacks: add --data")
        return None
    args.metric = tree.options.metric
    if tree.columns and not (args.columns or args.transpose or args.metric == "precomputed"):
        args.columns = list(tree.columns)
    table = read(args)
    if table.rows != tree.rows:
        raise InputError(f"the tree has {tree.rows:,} rows, but {args.file} gives {table.rows:,}")
    for ours, theirs in zip(tree.names or (), table.names or (), strict=False):
        if ours != theirs:
            raise InputError(f"the tree has row {ours!r} where {args.file} has {theirs!r}")
    return table


def _write_views(
    args: argparse.Namespace, tree: "Tree", cut: results.Cut, table: "Table | None"
) -> None:
    with places_by_name(table or tree):
        results.write_views(args, tree, cut, table)
