"""One pass of a merge loop, turned into final merges and timely progress."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import cast

from agglo_kernels.algorithms.backend import Backend
from agglo_kernels.algorithms.dendrogram import DendrogramBuilder
from agglo_kernels.algorithms.plan import Plan
from agglo_kernels.algorithms.reciprocal import NEAR_TIE, NeedsWholeRun
from agglo_kernels.events import COMPILING, MERGING, Found, Merges, Progress, Steps
from agglo_kernels.prepare.validate import Problem
from agglo_kernels.runtime.arrays import Array

_REPORT_SECONDS = 0.1


def run_loop(
    backend: Backend,
    problem: Problem,
    planner: Callable[[Backend, Problem], Steps[Plan]],
    steps: int,
    height: float = math.inf,
    skip_above: bool = False,
    in_order: bool = False,
) -> Generator[Progress | Merges, None, DendrogramBuilder]:
    """Stop after that many steps or at that height.

    With `skip_above` no work is done above the height, and NeedsWholeRun is raised wherever a tie
    or rounding might make the groups differ from those of the whole tree. With `in_order` the
    loop gives its merges in their final order under every linkage.
    """
    plan, linkage = (yield from planner(backend, problem)), problem.options.linkage
    in_order = in_order or not linkage.reducible
    dendrogram = DendrogramBuilder(problem.rows, linkage, plan.units, steps, height, in_order)
    skip = skip_above and not in_order and problem.rows > backend.strategy.few_rows
    edge = plan.units.score(height) if skip else math.inf
    loop = plan.loop(max(edge * NEAR_TIE, 1e-300))
    report_at, release_at = time.monotonic() + _REPORT_SECONDS, 0.0
    with closing(loop):
        for step in loop:
            now = time.monotonic()
            if isinstance(step, Found):
                if edge < math.inf and _any_near(step.score, edge):
                    raise NeedsWholeRun
                dendrogram.add(step)
                if dendrogram.has_enough():
                    break
                if now >= release_at and dendrogram.floor > 0:
                    batches = list(dendrogram.release())
                    release_at = now + max(_REPORT_SECONDS, 20 * (time.monotonic() - now))
                    yield from batches
            elif step.stage == COMPILING:
                yield step
            if now >= report_at:
                report_at = now + _REPORT_SECONDS
                if dendrogram.floor > 0 or isinstance(step, Found):
                    yield Progress(MERGING, dendrogram.found, problem.rows - 1)
                elif step.stage != COMPILING:
                    yield step
    yield from dendrogram.release(everything=True)
    return dendrogram


def progress_only(
    events: Generator[Progress | Merges, None, DendrogramBuilder],
) -> Steps[DendrogramBuilder]:
    with closing(events):
        try:
            while True:
                if isinstance(event := next(events), Progress):
                    yield event
        except StopIteration as finished:
            return cast(DendrogramBuilder, finished.value)


def _any_near(scores: Array, edge: float) -> bool:
    return bool(((scores * NEAR_TIE > edge) & (scores <= edge * NEAR_TIE) & (scores > 0)).any())
