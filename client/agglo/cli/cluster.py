"""`agglo cluster`: from a table to labels, a tree and pictures."""

import argparse
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import agglo
from agglo.cli import results
from agglo.cli.checks import check_paths
from agglo.cli.clustering import add_clustering_arguments, clustering_options
from agglo.cli.connection import add_server_arguments, connect
from agglo.cli.cuts import add_cut_arguments, chosen_cuts, given_cuts, write_cuts
from agglo.cli.progress import Display, describe_merge
from agglo.cli.reading import add_table_arguments, places_by_name, read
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
    check_paths({"output": "-"} | results.requested(args), args.file)
    with ExitStack() as stack:
        calls: Any = agglo
        if args.server is not None:
            calls = stack.enter_context(connect(args))
            calls.info()  # a wrong address or token should fail before a long read
        elif args.scheduler:
            options["scheduler"] = args.scheduler
        table = read(args)
        results.scatter_axes(args, table)
        results.check_sizes(args, table)
        stack.enter_context(places_by_name(table))
        _cluster(args, calls, table, options)


def _cluster(args: argparse.Namespace, calls: Any, table: "Table", options: dict[str, Any]) -> None:
    cuts = given_cuts(args, table.rows)
    outputs = results.requested(args)
    needs_tree = outputs.keys() - {"output"} or args.follow or args.score or args.min_size > 1
    if args.height and len(cuts) == 1 and not needs_tree:
        with Display() as display:
            labels = calls.labels(table, height=args.height[0], progress=display, **options)
        write_cuts(args.output, cuts, [labels], table)
        return

    def follow(merge: "Merge") -> None:
        display.say(describe_merge(merge, rows, table.names))

    rows = table.rows
    with Display() as display:
        on_merge = follow if args.follow else None
        tree = calls.cluster(table, progress=display, on_merge=on_merge, **options)
    if args.optimal_order:
        tree = tree.optimal_order(table)
    results.write_tree(outputs, tree, args.halve)
    cuts = chosen_cuts(args, tree)
    try:
        write_cuts(args.output, cuts, [tree.cut(**cut) for cut in cuts], table)
    except BrokenPipeError:  # `| head` has seen enough, but the files are still wanted
        results.write_views(args, tree, cuts, table)
        raise
    results.write_views(args, tree, cuts, table)
    if args.score:
        results.say_scores(tree, cuts, table)
