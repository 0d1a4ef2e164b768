"""One pass of a merge loop, turned into final merges and timely progress."""

import math
import time
from collections.abc import Generator
from contextlib import closing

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


class Run:
    def __init__(
        self,
        backend: Backend,
        problem: Problem,
        steps: int | None = None,
        height: float = math.inf,
        skip_above: bool = False,
    ) -> None:
        """Stop after that many steps or at that height.

        With `skip_above` no work is done above the height, and NeedsWholeRun is raised wherever a
        tie or rounding might make the groups differ from those of the whole tree.
        """
        geometry = recast(problem, str(problem.options.method))
        self._total, self.finished = problem.rows - 1, False
        steps = self._total if steps is None else steps
        self.ledger = Ledger(problem.rows, geometry.rule, geometry.units, steps, height)
        skip = skip_above and geometry.rule < CENTROID and problem.rows > backend.few_rows
        self._edge = geometry.units.score(height) if skip else math.inf
        self._loop = find_merges(backend, geometry, max(self._edge * NEAR_TIE, 1e-300))

    def events(self) -> Generator[Progress | Merges, None, None]:
        ledger = self.ledger
        report_at, release_at = time.monotonic() + _REPORT_SECONDS, 0.0
        with closing(self._loop):
            for step in self._loop:
                now = time.monotonic()
                if isinstance(step, Found):
                    if self._edge < math.inf and _any_near(step.score, self._edge):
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
                        yield Progress(MERGING, ledger.found, self._total)
                    elif step.stage != COMPILING:
                        yield step
        yield from ledger.release(everything=True)
        self.finished = True

    def progress(self) -> Steps[None]:
        """Run for the ledger's groups alone."""
        with closing(self.events()) as events:
            yield from (event for event in events if isinstance(event, Progress))


def _any_near(scores: Array, edge: float) -> bool:
    return bool(((scores * NEAR_TIE > edge) & (scores <= edge * NEAR_TIE) & (scores > 0)).any())
