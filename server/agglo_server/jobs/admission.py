"""Admission control: limits on size, and the shared memory and upload slots."""

import asyncio
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from grpc import StatusCode

from agglo_kernels.errors import CapacityError, InputError
from agglo_kernels.runtime.limits import memory_available
from agglo_proto.network import CHUNK_BYTES
from agglo_server.errors import StatusError
from agglo_server.jobs.spec import JobSpec
from agglo_server.metrics import MEMORY_BYTES
from agglo_server.settings import Settings

T = TypeVar("T")

PLAIN_ROWS = 20_000
"""The most rows in plain numbers, whose merges must fit one message."""
MESSAGE_BYTES, PLAIN_BYTES = 4 << 20, 64 << 20
"""The most that a request may take, and a request of points in plain numbers."""
_SLOWEST_BYTES_PER_SECOND = 100_000


class Reservation:
    """One call's memory and upload slot. A stalled call loses them if another needs them."""

    def __init__(self) -> None:
        self.bytes = 0
        self.small = True
        self.uploading = False
        self._lag = 0.0
        self._waiting: tuple[float, asyncio.Timeout] | None = None

    async def wait_for_peer(self, transfer: Awaitable[T], seconds: float | None) -> T:
        began = time.monotonic()
        try:
            async with asyncio.timeout(seconds) as timeout:
                self._waiting = began, timeout
                return await transfer
        except TimeoutError:
            message = "the call was dropped because the caller had stopped sending or reading"
            raise StatusError(StatusCode.DEADLINE_EXCEEDED, message) from None
        finally:
            self._waiting = None
            self._lag += time.monotonic() - began

    def count_bytes(self, size: int) -> None:
        self._lag = max(0.0, self._lag - size / _SLOWEST_BYTES_PER_SECOND)

    def lag(self) -> float:
        """Seconds behind the minimum transfer rate, if the call is waiting for its peer now."""
        return self._lag + time.monotonic() - self._waiting[0] if self._waiting else 0.0

    def drop(self) -> None:
        if self._waiting and not self._waiting[1].expired():
            self._waiting[1].reschedule(0)
        self.bytes, self.uploading = 0, False


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.memory = settings.memory or int(0.9 * memory_available())
        # Small jobs have a pool of their own, so that large ones cannot crowd them out.
        self._small_pool = self.memory // 16
        self._large_pool = self.memory - self._small_pool
        self._reservations: set[Reservation] = set()
        self.working_bytes = 0
        """What the jobs that are running may allocate."""
        MEMORY_BYTES.set_function(lambda: self.working_bytes + self._held(True) + self._held(False))

    def limits(self) -> dict[str, int]:
        stated = {name: n for name, n in vars(self._settings).items() if name.startswith("max_")}
        return stated | {
            "memory": self.memory,
            "max_plain_rows": PLAIN_ROWS,
            "max_plain_bytes": PLAIN_BYTES,
        }

    def check(self, spec: JobSpec) -> None:
        """Refuse, from its declared shape, what could never run here."""
        settings, task = self._settings, spec.task
        task.check(spec.layout.shape)
        spec.memory_needed()  # refuses wrong parts
        _at_most(spec.rows, "rows", settings.max_rows, "max-rows")
        if task.options.metric != "precomputed":
            _at_most(spec.columns, "columns", settings.max_columns, "max-columns")
        _at_most(
            spec.upload_bytes, "bytes to upload", settings.max_upload_bytes, "max-upload-bytes"
        )
        if task.output == "distances":
            if not spec.form.has_points:
                raise InputError(f"{spec.layout.outline.form} input has no matrix of distances")
            limit = settings.max_distance_bytes
            _at_most(spec.output_bytes, "bytes of distances", limit, "max-distance-bytes")
        if not spec.is_small:
            buffers = 0 if spec.durable else spec.input_bytes + spec.output_bytes
            _at_most(spec.working_bytes + buffers, "bytes of memory", self._large_pool, "memory")

    @contextmanager
    def reservation(self) -> Iterator[Reservation]:
        self._reservations.add(reservation := Reservation())
        try:
            yield reservation
        finally:
            self._reservations.remove(reservation)

    @property
    def in_use(self) -> bool:
        return any(reservation.bytes or reservation.uploading for reservation in self._reservations)

    def begin_upload(self, reservation: Reservation) -> None:
        uploads = [other for other in self._reservations if other.uploading]
        if len(uploads) >= self._settings.max_uploads:
            slowest = max(uploads, key=Reservation.lag)
            if slowest.lag() < self._settings.stall_seconds:
                raise _busy(f"{len(uploads):,} uploads are in flight (--max-uploads)")
            slowest.drop()
        reservation.uploading = True

    def reserve(self, reservation: Reservation, spec: JobSpec, size: int, *, total: int) -> None:
        """Reserve `size` bytes now, provided that there is room for `total` bytes in all."""
        reservation.small, reservation.bytes = spec.is_small, 0
        overhead = 0 if spec.is_small else max(self.working_bytes, spec.working_bytes)
        if not self._make_room(spec.is_small, total + CHUNK_BYTES + overhead):
            raise _busy("its memory is taken by other jobs (--memory)")
        reservation.bytes = size + CHUNK_BYTES  # for the message on its way in or out

    def has_room_to_run(self, spec: JobSpec) -> bool:
        return self._make_room(False, self.working_bytes + spec.working_bytes)

    def _held(self, small: bool) -> int:
        # A copy, since the thread that serves metrics calls this too.
        return sum(each.bytes for each in self._reservations.copy() if each.small == small)

    def _make_room(self, small: bool, size: int) -> bool:
        missing = self._held(small) + size - (self._small_pool if small else self._large_pool)
        if missing <= 0:
            return True
        pool = (each for each in self._reservations if each.bytes and each.small == small)
        stalled = [each for each in pool if each.lag() >= self._settings.stall_seconds]
        if sum(reservation.bytes for reservation in stalled) < missing:
            return False
        for reservation in sorted(stalled, key=Reservation.lag, reverse=True):
            if missing > 0:
                missing -= reservation.bytes
                reservation.drop()
        return True


def _at_most(amount: int, unit: str, limit: int, option: str) -> None:
    if amount > limit:
        raise CapacityError(
            f"{amount:,} {unit} is over the server's limit of {limit:,} (--{option})"
        )


def _busy(reason: str) -> CapacityError:
    return CapacityError(f"the server is busy: {reason}; try again later")
