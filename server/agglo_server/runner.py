"""The one job runner: a bounded queue in front of warm workers, which are replaced if they die."""

import asyncio
from collections.abc import Sequence

from grpc import StatusCode

from agglo_kernels.errors import CapacityError, DeviceError
from agglo_server.admission import Admission
from agglo_server.failures import Failure, StatusError, failure_of
from agglo_server.job import Job
from agglo_server.logs import log
from agglo_server.metrics import JOB_SECONDS, JOBS_RUNNING, JOBS_WAITING, WORKER_RESTARTS
from agglo_server.orders import Order
from agglo_server.settings import Settings
from agglo_server.worker import Worker

_CRASHED = Failure(StatusCode.INTERNAL, "the worker crashed, or was killed, while running the job")
_START_ATTEMPTS = 3


class Runner:
    def __init__(self, devices: Sequence[str], settings: Settings, admission: Admission) -> None:
        self.devices = devices
        self._draining = False
        self._max_queue = settings.max_queue
        self._admission = admission
        # Those for small jobs come first, so that a small job takes another only if it must.
        self._workers = [
            Worker(device, small_only, settings)
            for small_only in [True] + [False] * settings.workers
            for device in devices
        ]
        self._waiting: list[Job] = []
        self._running: dict[Job, Worker] = {}
        self._idle: dict[Worker, asyncio.Future[Job]] = {}
        self._broken: set[Worker] = set()
        self._tasks: list[asyncio.Task[None]] = []
        JOBS_WAITING.set_function(lambda: len(self._waiting))
        JOBS_RUNNING.set_function(lambda: len(self._running))

    async def start(self) -> None:
        starts = (worker.start() for worker in self._workers)
        for error in await asyncio.gather(*starts, return_exceptions=True):
            if error is not None:
                raise error
        self._tasks = [asyncio.create_task(self._keep_busy(worker)) for worker in self._workers]
        self._tasks.append(asyncio.create_task(self._dispatch_as_memory_frees()))

    async def drain(self) -> None:
        """Refuse new work. From now on, a job that is cut short is not to blame."""
        self._draining = True
        await asyncio.shield(asyncio.gather(*(job.excuse_run() for job in self._running)))

    async def stop(self) -> None:
        await self.drain()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*(worker.stop() for worker in self._workers))

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def check(self, order: Order) -> None:
        """Refuse an order that the queue or the devices cannot take now."""
        if self._draining:
            raise StatusError(StatusCode.UNAVAILABLE, "the server is shutting down")
        self.check_device(order)
        if sum(job.order.is_small == order.is_small for job in self._waiting) >= self._max_queue:
            raise CapacityError(
                f"the server's queue is full at {self._max_queue:,} jobs (--max-queue); "
                "try again later"
            )

    def check_device(self, order: Order) -> None:
        if not self._workers_for(order):
            working = dict.fromkeys(w.device for w in self._workers if w not in self._broken)
            raise DeviceError(
                f"the server has no working {order.task.options.device} device; "
                f"it has {', '.join(working) or 'none'}"
            )

    def add(self, job: Job) -> None:
        if job.order.durable or not job.order.is_small:  # the others end in a moment
            log.info("job queued", job=job.id, shape=job.order.layout.shape)
        self._waiting.append(job)
        self._dispatch()

    def withdraw(self, job: Job) -> None:
        """Stop working on a job. Whoever withdraws it also ends it."""
        job.withdrawn = True
        if job in self._running:
            self._running[job].cancel()
        elif job in self._waiting:
            self._waiting.remove(job)

    def _workers_for(self, order: Order) -> list[Worker]:
        wanted = order.task.options.device
        if wanted == "auto":  # only a worker that sees a GPU can judge whether to use it
            wanted = "cuda" if len(self.devices) > 1 else "cpu"
        elif wanted.startswith("cuda:"):
            wanted = f"cuda:{int(wanted[5:])}"
        return [
            worker
            for worker in self._workers
            if wanted in (worker.device, worker.device.partition(":")[0])
            and (order.is_small or not worker.small_only)
            and worker not in self._broken
        ]

    def _dispatch(self) -> None:
        """Start jobs in order of arrival, as far as there are workers and memory for them."""
        awaiting_memory = False
        for job in list(self._waiting):
            if not self._idle:
                return
            order = job.order
            if (self._draining and order.durable) or (awaiting_memory and not order.is_small):
                continue
            if job.is_suspect and any(other.is_suspect for other in self._running):
                continue  # apart, only the one that is at fault is killed again
            worker = next((w for w in self._workers_for(order) if w in self._idle), None)
            if worker is None:
                continue
            if order.is_small or self._admission.has_room_to_run(order):
                self._waiting.remove(job)
                self._running[job], job.running = worker, True
                self._admission.working_bytes += order.working_bytes
                self._idle.pop(worker).set_result(job)
            else:
                # With no work to wait for, the memory is held by later jobs, which must go first.
                awaiting_memory = self._admission.working_bytes > 0

    async def _dispatch_as_memory_frees(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._dispatch()

    async def _keep_busy(self, worker: Worker) -> None:
        while True:
            if not worker.ready or worker.exit.done():
                await self._restart(worker)
            offer = self._idle[worker] = asyncio.get_running_loop().create_future()
            self._dispatch()
            if not offer.done():
                await asyncio.wait((offer, worker.exit), return_when=asyncio.FIRST_COMPLETED)
            if not offer.done():
                del self._idle[worker]
                continue
            job = offer.result()
            reserved = job.order.working_bytes
            try:
                with JOB_SECONDS.labels(worker.device).time():
                    again = await self._run(job, worker)
            except Exception as error:
                worker.ready = again = False  # it may be in the middle of the order
                await job.end(failure_of(error))
            worker.rest()
            del self._running[job]
            self._admission.working_bytes -= reserved
            job.running = False
            if again and not job.withdrawn:
                self._waiting.insert(0, job)
            if not worker.ready:
                self._dispatch()

    async def _run(self, job: Job, worker: Worker) -> bool:
        """Whether the job must run again."""
        if self._draining and job.order.durable:
            return True
        try:
            await job.before_run()
        except StatusError as error:
            if not job.withdrawn:
                await job.end(error.failure)
        if job.withdrawn or job.ended:
            return False
        with job.files() as files:
            if not worker.send(job.order, *files):
                await job.excuse_run()
                return True
        while (report := await worker.receive()) is not None:
            if not job.withdrawn and report.failure is None:
                await job.update(report)
            if report.ended:
                if not job.withdrawn:
                    await job.end(report.failure)
                return False
        if job.withdrawn:
            return False
        log.error("worker died", job=job.id, device=worker.device)
        if await job.survives_crash():
            return True
        await job.end(_CRASHED)
        return False

    async def _restart(self, worker: Worker) -> None:
        failures = 0
        while True:
            WORKER_RESTARTS.labels(worker.device).inc()
            try:
                await worker.start()
            except (DeviceError, OSError) as error:
                log.error("worker did not start", device=worker.device, error=str(error))
                failures += 1
                if failures >= _START_ATTEMPTS:
                    self._broken.add(worker)
                    await self.fail_jobs_without_device()
                    await asyncio.sleep(10)
            else:
                self._broken.discard(worker)
                return

    async def fail_jobs_without_device(self) -> None:
        for job in list(self._waiting):
            try:
                self.check_device(job.order)
            except DeviceError as error:
                self.withdraw(job)
                await job.end(failure_of(error))
