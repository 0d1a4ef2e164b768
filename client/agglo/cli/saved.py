"""`agglo cut`, `assign`, `plot` and `export`: use a saved tree without clustering again."""

import argparse
from copy import copy
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli import results
from agglo.cli.checks import check_paths
from agglo.cli.cuts import Cut, add_cut_arguments, chosen_cuts, given_cuts, least_size, suggestions
from agglo.cli.labels import write_cuts, write_tree_cuts
from agglo.cli.picture_options import other_inputs, picture_keywords
from agglo.cli.reading import add_table_arguments, places_by_name
from agglo.cli.reports import report_scores, wants_scores
from agglo.cli.tree_table import clustered_table, new_table
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Tree


def add_parser(subparsers: Any) -> None:
    def command(name: str, purpose: str, inputs: str = "TREE") -> Any:
        usage = f"%(prog)s {inputs} [options]"
        parser = subparsers.add_parser(name, help=purpose, description=purpose, usage=usage)
        parser.add_argument("tree", metavar="TREE", help="a file from agglo cluster --save")
        return parser

    parser = command("cut", "label the rows of a saved tree")
    parser.add_argument("--suggest", action="store_true", help="list the ten widest gaps instead")
    add_cut_arguments(parser)
    results.add_output_arguments(parser, "output", "summary", "score-table", "score-plot", "save")
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=cut)

    parser = command(
        "assign", "label new rows as their nearest clustered rows", "TREE NEW --data OLD"
    )
    parser.add_argument("new", metavar="NEW", help="the new rows; columns are matched by name")
    add_cut_arguments(parser)
    results.add_output_arguments(parser, "output")
    results.add_keep_columns(parser)
    add_table_arguments(parser, "--data")
    parser.set_defaults(run=assign)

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
    if args.suggest and args.file and not (wants_scores(args) or args.summary):
        raise InputError("beside --suggest, --data has no effect without --score or --summary")
    tree, table = _load(args)
    with places_by_name(table or tree):
        if args.suggest:
            _suggest(args, tree, table)
            return
        cuts = results.cuts_saved(args, tree, table)
        results.write_views(args, tree, cuts, table, {})
        if wants_scores(args):
            report_scores(args, tree, cuts, table)
        write_tree_cuts(args, tree, cuts, table)


def _suggest(args: argparse.Namespace, tree: "Tree", table: "Table | None") -> None:
    from agglo.tables.writing import write_table

    given_cuts(args, tree.rows)
    ks, gaps = zip(*suggestions(args, tree)[:10], strict=True)
    cuts: list[Cut] = [{"k": k, "min_size": least_size(args)} for k in ks]
    columns: dict[str, Any] = {"k": ks, "gap": gaps}
    results.write_views(args, tree, cuts[:1], table, {})
    if wants_scores(args):
        columns["silhouette"] = [s.silhouette for s in report_scores(args, tree, cuts, table)]
    write_table(args.output or "-", list(columns), list(columns.values()))


def assign(args: argparse.Namespace) -> None:
    from agglo.fitted import nearest_fitted_rows

    if args.file is None:
        raise InputError("a tree holds no data: add --data, with the table that was clustered")
    if args.file == args.new == "-":
        raise InputError("only one of the two tables can be standard input")
    check_paths({"output": "-"} | results.requested(args), args.tree, args.file, args.new)
    tree, for_old = agglo.load(args.tree), copy(args)
    if tree.source.id:  # --id and --no-id are then about the new file alone
        for_old.id = None
    table = clustered_table(for_old, tree, keep_cells=False)
    with places_by_name(table):
        cuts = chosen_cuts(args, tree, table)
        labels = [tree._one_cut(cut) for cut in cuts]
    new = new_table(args, tree, table)
    with places_by_name(new):
        nearest = nearest_fitted_rows(tree, table, new)
    write_cuts(args, cuts, [column[nearest] for column in labels], new)


def plot(args: argparse.Namespace) -> None:
    if not (outputs := results.requested(args)):
        raise InputError("name a picture to write: -o tree.png, --html, --scatter or --heatmap")
    if len(args.k or args.height or ()) > 1:
        raise InputError("a picture shows one cut: give one k or height")
    if args.file and not (
        args.scatter or args.heatmap or args.html or args.dynamic or args.support
    ):
        raise InputError(
            "--data has no effect without --scatter, --heatmap, --html, --dynamic or --support"
        )
    check_paths(outputs, args.tree, args.file, *other_inputs(args))
    tree, table = _load(args)
    keywords = picture_keywords(args, table)
    with places_by_name(table or tree):
        cuts = chosen_cuts(args, tree, table)
        keywords["plot"]["support"] = results.support_of(args, tree, table)
        results.write_views(args, tree, cuts, table, keywords)


def export(args: argparse.Namespace) -> None:
    outputs = results.requested(args) or {"newick": "-"}
    check_paths(outputs, args.tree)
    results.write_tree(outputs, agglo.load(args.tree), args.halve)


def _load(args: argparse.Namespace) -> "tuple[Tree, Table | None]":
    tree = agglo.load(args.tree)
    return tree, None if args.file is None else clustered_table(
        args, tree, results.needs_cells(args)
    )
