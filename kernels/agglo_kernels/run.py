"""One pass of a merge loop, turned into final merges and timely progress."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from typing import cast

from agglo_kernels.arrays import Array
from agglo_kernels.backend import Backend
from agglo_kernels.events import COMPILING, MERGING, Found, Merges, Progress, Steps
from agglo_kernels.geometry import recast
from agglo_kernels.ledger import Ledger
from agglo_kernels.plan import find_merges
from agglo_kernels.problem import Problem
from agglo_kernels.rounds import NEAR_TIE, NeedsWholeRun
from agglo_kernels.state import CENTROID

_REPORT_SECONDS = 0.1


def run(
    backend: Backend,
    problem: Problem,
    steps: int,
    height: float = math.inf,
    skip_above: bool = False,
) -> Generator[Progress | Merges, None, Ledger]:
    """Stop after that many steps or at that height.

    With `skip_above` no work is done above the height, and NeedsWholeRun is raised wherever a tie
    or rounding might make the groups differ from those of the whole tree.
    """
    geometry = yield from recast(problem, str(problem.options.method))
    ledger = Ledger(problem.rows, geometry.rule, geometry.units, steps, height)
    skip = skip_above and geometry.rule < CENTROID and problem.rows > backend.few_rows
    edge = geometry.units.score(height) if skip else math.inf
    loop = find_merges(backend, geometry, max(edge * NEAR_TIE, 1e-300))
    del geometry  # so that a rearranged copy of the points can replace it
    report_at, release_at = time.monotonic() + _REPORT_SECONDS, 0.0
    with closing(loop):
        for step in loop:
            now = time.monotonic()
            if isinstance(step, Found):
                if edge < math.inf and _any_near(step.score, edge):
                    raise NeedsWholeRun
                ledger.add(step)
                if ledger.has_enough():
                    break
                if now >= release_at and ledger.floor > 0:
                    batches = list(ledger.release())
                    release_at = now + max(_REPORT_SECONDS, 20 * (time.monotonic() - now))
                    yield from batches
            elif step.stage == COMPILING:
                yield step
            if now >= report_at:
                report_at = now + _REPORT_SECONDS
                if ledger.floor > 0 or isinstance(step, Found):
                    yield Progress(MERGING, ledger.found, problem.rows - 1)
                elif step.stage != COMPILING:
                    yield step
    yield from ledger.release(everything=True)
    return ledger


def progress_only(events: Generator[Progress | Merges, None, Ledger]) -> Steps[Ledger]:
    with closing(events):
        try:
            while True:
                if isinstance(event := next(events), Progress):
                    yield event
        except StopIteration as finished:
            return cast(Ledger, finished.value)


def _any_near(scores: Array, edge: float) -> bool:
    return bool(((scores * NEAR_TIE > edge) & (scores <= edge * NEAR_TIE) & (scores > 0)).any())
