"""How many bytes each caller's jobs take on the disk, those of uploads in flight included."""

from collections import Counter

from agglo_kernels.errors import CapacityError


class Quota:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._jobs: dict[str, tuple[str, int]] = {}
        self._used: Counter[str] = Counter()

    def claim(self, job_id: str, account: str, size: int) -> None:
        """Count a new job, or refuse it."""
        if (used := self._used[account]) + size > self._limit:
            raise CapacityError(
                f"this job takes {size:,} bytes and your others {used:,}, which is over the "
                f"server's limit of {self._limit:,} (--max-stored-bytes); delete some jobs"
            )
        self.count(job_id, account, size)

    def count(self, job_id: str, account: str, size: int) -> None:
        self.release(job_id)
        if size:
            self._jobs[job_id] = account, size
            self._used[account] += size

    def release(self, job_id: str) -> None:
        if job_id in self._jobs:
            account, size = self._jobs.pop(job_id)
            self._used[account] -= size
