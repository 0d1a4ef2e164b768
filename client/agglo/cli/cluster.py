"""`agglo cluster`: from a table to labels, a tree and pictures."""

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli import results
from agglo.cli.checks import check_paths
from agglo.cli.clustering import add_clustering_arguments, clustering_options
from agglo.cli.connection import add_server_arguments, connect
from agglo.cli.cuts import add_cut_arguments, given_cuts, least_size
from agglo.cli.labels import write_cuts, write_tree_cuts
from agglo.cli.picture_options import other_inputs, picture_keywords
from agglo.cli.progress import Display, describe_merge
from agglo.cli.reading import add_table_arguments, input_keywords, places_by_name, read
from agglo.cli.reports import report_scores, wants_scores
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.calls import Merge
    from agglo.tables import Table


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "cluster",
        help="cluster the rows of a table",
        description="Cluster the rows of a table, and write each row's name and cluster as CSV.",
        usage="%(prog)s FILE [-k K | --height H] [options]",
    )
    add_clustering_arguments(parser)
    parser.add_argument("--follow", action="store_true", help="print merges as they come")
    parser.add_argument(
        "--optimal-order", action="store_true", help="order leaves so that neighbours are alike"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")
    add_cut_arguments(parser)
    results.add_output_arguments(parser, *results.OUTPUTS)
    add_table_arguments(parser)
    add_server_arguments(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    options = clustering_options(args)
    if args.server is None and (args.token_file or args.tls or args.tls_ca or args.tls_cert):
        raise InputError("the token and TLS options need --server")
    check_paths(
        {"output": "-"} | results.requested(args),
        args.file,
        *other_inputs(args),
        args.graph,
    )
    with ExitStack() as stack:
        calls: Any = agglo
        if args.server is not None:
            calls = stack.enter_context(connect(args))
            calls.info()  # a wrong address or token should fail before a long read
        elif args.scheduler:
            options["scheduler"] = args.scheduler
        table = read(args, results.needs_cells(args))
        options |= input_keywords(args, table)
        results.check_sizes(args, table)
        stack.enter_context(places_by_name(table))

        def rehearse() -> None:
            if args.server is None and not args.device.startswith("cuda"):
                from agglo.cli.rehearsal import rehearsals

                stack.enter_context(rehearsals(table.rows, args.method, args.metric))

        _cluster(args, calls, table, options, Display(rehearse))


def _cluster(
    args: argparse.Namespace, calls: Any, table: "Table", options: dict[str, Any], display: Display
) -> None:
    cuts, keywords = given_cuts(args, table.rows), picture_keywords(args, table)
    outputs = results.requested(args)
    needs_tree = outputs.keys() - {"output"} or args.follow or args.score or least_size(args) > 1
    if args.height and len(cuts) == 1 and not needs_tree:
        with display:
            labels = calls.labels(table, height=args.height[0], progress=display, **options)
        write_cuts(args, cuts, [labels], table)
        return

    def follow(merge: "Merge") -> None:
        display.say(describe_merge(merge, rows, table.names))

    def write_rest() -> None:
        results.write_views(args, tree, cuts, table, keywords)
        if wants_scores(args):
            report_scores(args, tree, cuts, table)

    rows = table.rows
    with display:
        on_merge = follow if args.follow else None
        tree = calls.cluster(table, progress=display, on_merge=on_merge, **options)
    if args.optimal_order:
        tree = tree.optimal_order(table)
    tree.source = tree.source._replace(missing=args.missing)
    try:
        cuts = results.cuts_saved(args, tree, table)
        keywords["plot"]["support"] = results.support_of(args, tree, table)
    finally:  # a cut that fails must not cost the tree
        results.write_tree(outputs, tree, args.halve, keywords["plot"].get("support"))
    try:
        write_tree_cuts(args, tree, cuts, table)
    except BrokenPipeError:  # `| head` has seen enough, but the files are still wanted
        write_rest()
        raise
    write_rest()
