"""`agglo jobs`: work that lives on a server, and can be picked up from anywhere."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from agglo.cli import results
from agglo.cli.checks import check_paths
from agglo.cli.clustering import add_clustering_arguments, clustering_options
from agglo.cli.connection import add_server_arguments, connect
from agglo.cli.cuts import add_cut_arguments, given_cuts
from agglo.cli.labels import write_cuts, write_tree_cuts
from agglo.cli.output import printable
from agglo.cli.picture_options import picture_keywords
from agglo.cli.progress import Display, describe_merge
from agglo.cli.reading import add_table_arguments, input_keywords, places_by_name, read
from agglo.files import open_output

if TYPE_CHECKING:
    from agglo.remote.client import Client
    from agglo.remote.job import JobStatus

_HEADINGS = ("id", "state", "rows", "merges", "method", "metric", "device", "submitted", "error")


def add_parser(subparsers: Any) -> None:
    purpose = "submit, follow and fetch jobs that live on a server"
    jobs = subparsers.add_parser("jobs", help=purpose, description=purpose)
    commands = jobs.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, act: Callable[["Client", argparse.Namespace], None], does: str) -> Any:
        def run(args: argparse.Namespace) -> None:
            with connect(args) as client:
                act(client, args)

        parser = commands.add_parser(name, help=does, description=does)
        parser.set_defaults(run=run)
        if name not in ("submit", "list"):
            parser.add_argument("job", metavar="ID", help="as printed by submit and list")
        add_server_arguments(parser)
        return parser

    parser = command("submit", _submit, "hand a table to the server, and print the job's id")
    parser.add_argument("--request-id", metavar="TEXT", help="a repeat gives the same job again")
    add_clustering_arguments(parser)
    add_table_arguments(parser)

    command("list", _list, "list your jobs, as CSV")
    command("get", _get, "describe one job, as CSV")

    parser = command("watch", _watch, "print a job's merges as they come; Ctrl-C leaves it running")
    parser.add_argument("--from-step", metavar="N", type=int, default=0, help="skip N merges")

    parser = command("result", _result, "wait for a job, and write its labels, tree or pictures")
    add_cut_arguments(parser, has_data=False)
    results.add_output_arguments(parser, "output", "linkage-out", "newick", "save", "plot", "html")

    parser = command(
        "cut", _cut, "wait for a job, and write the labels of a cut made on the server"
    )
    level = parser.add_mutually_exclusive_group(required=True)
    level.add_argument("-k", type=int, help="clusters to make")
    level.add_argument("--height", metavar="H", type=float, help="keep the merges at or below H")
    results.add_output_arguments(parser, "output")

    command("cancel", _cancel, "stop a job")
    command("delete", _delete, "stop a job and remove it from the server")


def _submit(client: "Client", args: argparse.Namespace) -> None:
    options = clustering_options(args)
    client.info()  # a wrong address or token should fail before a long read
    table = read(args)
    options |= input_keywords(args, table)
    print(client.submit(table, request_id=args.request_id, **options).id)


def _list(client: "Client", _: argparse.Namespace) -> None:
    _write_statuses(client.jobs())


def _get(client: "Client", args: argparse.Namespace) -> None:
    _write_statuses([client.job(args.job).status()])


def _cancel(client: "Client", args: argparse.Namespace) -> None:
    _write_statuses([client.job(args.job).cancel()])


def _delete(client: "Client", args: argparse.Namespace) -> None:
    client.job(args.job).delete()


def _watch(client: "Client", args: argparse.Namespace) -> None:
    job = client.job(args.job)
    table = job.metadata.table(job.rows)
    with places_by_name(table), open_output("-") as out:
        for merge in job.stream(args.from_step):
            line = printable(describe_merge(merge, job.rows, table.names))
            out.write(f"{line}\n".encode(errors="replace"))
            out.flush()


def _result(client: "Client", args: argparse.Namespace) -> None:

    outputs, keywords = results.requested(args), picture_keywords(args, None)
    check_paths({"output": "-"} | outputs)
    job = client.job(args.job)
    given_cuts(args, job.rows)
    table = job.metadata.table(job.rows)
    results.check_sizes(args, table)
    with places_by_name(table), Display() as display:
        tree = job.result(progress=display)
    results.write_tree(outputs, tree, args.halve)
    cuts = results.cuts_saved(args, tree, None)
    results.write_views(args, tree, cuts, None, keywords)
    write_tree_cuts(args, tree, cuts, table)


def _cut(client: "Client", args: argparse.Namespace) -> None:
    check_paths({"output": "-"} | results.requested(args))
    job = client.job(args.job)
    cut = {"height": args.height} if args.k is None else {"k": args.k}
    table = job.metadata.table(job.rows)
    results.check_sizes(args, table)
    with places_by_name(table):
        write_cuts(args, [cut], [job.cut(**cut)], table)


def _write_statuses(statuses: list["JobStatus"]) -> None:
    from agglo.tables.writing import write_table

    rows = [
        (
            *(job.id, job.state, job.rows, job.merges),
            *(job.options.method, job.options.metric, job.options.device),
            *(job.submitted.isoformat(timespec="seconds"), printable(job.error or "")),
        )
        for job in statuses
    ]
    write_table("-", _HEADINGS, list(zip(*rows, strict=True)) or [()])
