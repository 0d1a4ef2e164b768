"""The waiting jobs, in lines that take turns, so that no caller waits for another's backlog."""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from agglo_kernels.errors import CapacityError
from agglo_server.jobs.job import Job
from agglo_server.jobs.spec import JobSpec
from agglo_server.settings import Settings


class _Line(NamedTuple):
    """One caller's jobs that the same workers can run."""

    account: str
    small: bool
    device: str

    @classmethod
    def of(cls, job: Job) -> "_Line":
        return cls(job.account, job.spec.is_small, job.spec.device)


class Queue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lines: OrderedDict[_Line, deque[Job]] = OrderedDict()
        self._totals: Counter[bool] = Counter({True: 0, False: 0})

    def __len__(self) -> int:
        return self._totals.total()

    def __iter__(self) -> Iterator[Job]:
        return chain.from_iterable(self._lines.values())

    def lines(self) -> list[deque[Job]]:
        """None is empty. The first has the next turn, and each is in order of arrival."""
        return list(self._lines.values())

    def check(self, spec: JobSpec, account: str) -> None:
        """Refuse a job for which there is no room."""
        own, small = self._settings.max_queue, spec.is_small
        lines = self._lines.items()
        if sum(len(jobs) for line, jobs in lines if line[:2] == (account, small)) >= own:
            raise CapacityError(
                f"your queue is full at {own:,} jobs (--max-queue); try again later"
            )
        if self._totals[small] >= (total := self._settings.max_total_queue):
            raise CapacityError(
                f"the server's queue is full at {total:,} jobs (--max-total-queue); try again later"
            )

    def add(self, job: Job, *, first: bool = False) -> None:
        jobs = self._lines.setdefault(_Line.of(job), deque())
        jobs.insert(0 if first else len(jobs), job)
        self._totals[job.spec.is_small] += 1

    def discard(self, job: Job) -> None:
        if job in (jobs := self._lines.get(line := _Line.of(job), deque())):
            jobs.remove(job)
            self._totals[job.spec.is_small] -= 1
            if not jobs:
                del self._lines[line]

    def end_turn(self, job: Job) -> None:
        """Send the job's line to the back."""
        if (line := _Line.of(job)) in self._lines:
            self._lines.move_to_end(line)
