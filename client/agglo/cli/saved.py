"""`agglo cut`, `agglo plot` and `agglo export`: use a saved tree without clustering again."""

import argparse
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli import results
from agglo.cli.checks import check_paths
from agglo.cli.cuts import Cut, add_cut_arguments, chosen_cuts, given_cuts, suggestions, write_cuts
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
    add_cut_arguments(parser)
    results.add_output_arguments(parser, "output", "summary")
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=cut)

    parser = command("plot", "draw a saved tree")
    parser.add_argument("-o", "--output", dest="plot", metavar="FILE", help="the same as --plot")
    add_cut_arguments(parser)
    results.add_output_arguments(parser, *results.PICTURES, "html")
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=plot)

    parser = command("export", "write a saved tree for other programs (default: Newick)")
    parser.add_argument("-o", "--output", dest="newick", metavar="FILE", help="as --newick")
    results.add_output_arguments(parser, "newick", "linkage-out")
    parser.set_defaults(run=export)


def cut(args: argparse.Namespace) -> None:
    check_paths({"output": "-"} | results.requested(args), args.tree, args.file)
    if args.suggest and args.file and not (args.score or args.summary):
        raise InputError("beside --suggest, --data has no effect without --score or --summary")
    tree = agglo.load(args.tree)
    table = _data(args, tree)
    with places_by_name(table or tree):
        if args.suggest:
            _suggest(args, tree, table)
            return
        cuts = chosen_cuts(args, tree)
        results.write_views(args, tree, cuts, table)
        write_cuts(args.output, cuts, [tree.cut(**cut) for cut in cuts], table or tree)
        if args.score:
            results.say_scores(tree, cuts, table)


def _suggest(args: argparse.Namespace, tree: "Tree", table: "Table | None") -> None:
    from agglo.tables.writing import write_table

    given_cuts(args, tree.rows)
    ks, gaps = zip(*suggestions(args, tree)[:10], strict=True)
    cuts: list[Cut] = [{"k": k, "min_size": args.min_size} for k in ks]
    columns: dict[str, Any] = {"k": ks, "gap": gaps}
    results.write_views(args, tree, cuts, table)
    if args.score:
        scores = (results.silhouette(tree, cut, table) for cut in cuts)
        columns["silhouette"] = [score and score.value for score in scores]
        results.say_scores(tree, [], table)
    write_table(args.output or "-", list(columns), list(columns.values()))


def plot(args: argparse.Namespace) -> None:
    if not (outputs := results.requested(args)):
        raise InputError("name a picture to write: -o tree.png, --html, --scatter or --heatmap")
    if len(args.k or args.height or ()) > 1:
        raise InputError("a picture shows one cut: give one k or height")
    if args.file and not (args.scatter or args.heatmap):
        raise InputError("--data has no effect without --scatter or --heatmap")
    check_paths(outputs, args.tree, args.file)
    tree = agglo.load(args.tree)
    table = _data(args, tree)
    with places_by_name(table or tree):
        results.write_views(args, tree, chosen_cuts(args, tree), table)


def export(args: argparse.Namespace) -> None:
    outputs = results.requested(args) or {"newick": "-"}
    check_paths(outputs, args.tree)
    results.write_tree(outputs, agglo.load(args.tree), args.halve)


def _data(args: argparse.Namespace, tree: "Tree") -> "Table | None":
    """The table that the tree was made from, with the same features."""
    if args.file is None:
        return None
    args.metric = tree.options.metric
    if not args.columns and args.metric != "precomputed":
        wanted = tree.columns
        if args.transpose:  # the file's columns are the tree's rows, if names can pick them all
            is_whole = len(set(tree.names or ())) == tree.rows and args.missing != "drop-columns"
            wanted = tree.names if is_whole else None
        args.columns = wanted and list(wanted)
    table = read(args)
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
