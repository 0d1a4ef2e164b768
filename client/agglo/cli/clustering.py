"""The options that say how to cluster."""

import argparse
from typing import Any

from agglo.cli.reading import IMPLIED_METRICS
from agglo_kernels.options import METHODS, METRICS, SCALES, Options


def add_clustering_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("clustering")
    group.add_argument(
        "--method",
        type=str.lower,
        help=f"{', '.join(METHODS)} (default: ward for euclidean, otherwise average)",
    )
    group.add_argument(
        "--metric", type=str.lower, help=f"{', '.join(METRICS)} (default: euclidean)"
    )
    group.add_argument("--p", type=float, help="the power of minkowski (default: 2)")
    group.add_argument("--scale", type=str.lower, help=f"{', '.join(SCALES)} (default: none)")
    group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    group.add_argument(
        "--similarity", action="store_true", help="the file holds similarities: larger is closer"
    )
    group.add_argument(
        "--absent",
        metavar="D|skip",
        type=_absent,
        help="the distance of the pairs that are not listed, or skip to leave them out",
    )
    graph = group.add_mutually_exclusive_group().add_argument
    graph("--graph", metavar="FILE", help="merge only along these edges: two rows on each line")
    graph("--adjacent", action="store_true", help="merge only rows that follow each other")


def _absent(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # `Options` refuses any word but skip


def clustering_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `cluster`, `labels` and `submit`, checked so that a slip fails at once.

    Fills in `args.metric` where another option implies it.
    """
    for option, metric in IMPLIED_METRICS.items():
        if getattr(args, option):
            args.metric = args.metric or metric
    options = {name: getattr(args, name) for name in ("method", "metric", "p", "scale", "device")}
    missing = "pairwise" if args.missing == "pairwise" else None
    Options(**options, missing=missing, absent=args.absent, similarity=args.similarity).resolved()
    return options
