"""The options that say how to cluster."""

import argparse
from typing import Any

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


def clustering_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keywords for `cluster`, `labels` and `submit`, checked so that a slip fails at once."""
    options = {name: getattr(args, name) for name in ("method", "metric", "p", "scale", "device")}
    Options(**options).resolved()
    return options
