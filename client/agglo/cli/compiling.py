"""`agglo compile`: fill the kernel cache, so that no later run waits for the compiler."""

import argparse
import logging
from typing import Any

from agglo.cli.output import say


def add_parser(subparsers: Any) -> None:
    subparsers.add_parser(
        "compile",
        help="compile the CPU's kernels now, for images and CI",
        description="Compile the kernels for this processor into the cache (NUMBA_CACHE_DIR).",
    ).set_defaults(run=run)


def run(_: argparse.Namespace) -> None:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    from agglo.compiling import KINDS, compile_kind
    from agglo_kernels.runtime.threads import thread_count

    # Numba compiles one function at a time, so each kind of data gets a process. None of them
    # needs to log that it compiles.
    processes = min(thread_count(), len(KINDS))
    with ProcessPoolExecutor(processes, get_context("spawn"), logging.disable) as pool:
        for kind in pool.map(compile_kind, KINDS):
            say(f"Compiled the kernels for {kind}.")
