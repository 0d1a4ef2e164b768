"""Compile a large job's kernels on spare cores.

Which kernel a job needs next is known only once the last has run. So other processes run small jobs
of the same kind, which come to the later kernels sooner, and leave them in the cache.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory

import numpy as np

from agglo.calls import cluster
from agglo_kernels.runtime.kernel_cache import KernelCache
from agglo_kernels.runtime.limits import memory_available
from agglo_kernels.runtime.memory import FEW_ROWS
from agglo_kernels.runtime.threads import thread_count

_COLUMNS = (300, 20)  # wide rows go straight to the last loop; the others begin with a search
_BYTES_NEEDED = 2 * 10**9


@contextmanager
def rehearsals(rows: int, method: str | None, metric: str | None) -> Iterator[None]:
    """For a job of this many rows. Whatever happens to the other processes, the job goes on."""
    with ExitStack() as stack:
        if rows > FEW_ROWS and memory_available() > _BYTES_NEEDED:
            with suppress(OSError):  # no room for a folder, or no more processes
                _start(stack, method or "", metric or "")
        yield


def _start(stack: ExitStack, method: str, metric: str) -> None:
    claims = stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))
    stack.enter_context(_compiling_together(claims))
    for columns in _COLUMNS[: thread_count() - 1]:
        command = [sys.executable, "-P", "-m", __name__, claims, str(columns), method, metric]
        process = stack.enter_context(Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL))
        stack.callback(process.kill)


@contextmanager
def _compiling_together(claims: str) -> Iterator[None]:
    gc.disable()  # the compiler's garbage is some 100 MB, and takes a tenth of its time to collect
    KernelCache.claims = claims
    try:
        yield
    finally:
        KernelCache.claims = None
        gc.freeze()
        gc.enable()


def _rehearse(claims: str, columns: str, method: str, metric: str) -> None:
    rows = np.random.default_rng(0).integers(4, size=(FEW_ROWS + 100, int(columns)))
    with _compiling_together(claims):
        cluster(rows, method or None, metric or None, device="cpu")


if __name__ == "__main__":
    _rehearse(*sys.argv[1:])
