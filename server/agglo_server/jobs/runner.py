"""The job runner: a bounded queue in front of warm workers, which are replaced if they die."""

import asyncio
from collections.abc import Sequence

from grpc import StatusCode

from agglo_kernels.errors import DeviceError
from agglo_server.errors import Failure, StatusError, failure_of
from agglo_server.jobs.admission import Admission
from agglo_server.jobs.job import Job
from agglo_server.jobs.queue import Queue
from agglo_server.jobs.spec import JobSpec
from agglo_server.jobs.worker import Worker
from agglo_server.logs import log
from agglo_server.metrics import JOB_SECONDS, JOBS_RUNNING, JOBS_WAITING, WORKER_RESTARTS
from agglo_server.settings import Settings

_CRASHED = Failure(StatusCode.INTERNAL, "the worker crashed, or was killed, while running the job")
_START_ATTEMPTS = 3


class Runner:
    def __init__(self, devices: Sequence[str], settings: Settings, admission: Admission) -> None:
        self.devices = devices
        self._draining = False
        self._admission = admission
        # Workers for small jobs come first, to leave the others free for large jobs.
        self._workers = [
            Worker(device, small_only, settings)
            for small_only in [True] + [False] * settings.workers
            for device in devices
        ]
        self._waiting = Queue(settings)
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
        self._tasks = [asyncio.create_task(self._worker_loop(worker)) for worker in self._workers]
        self._tasks.append(asyncio.create_task(self._dispatch_as_memory_frees()))

    async def drain(self) -> None:
        """Refuse new work. A kill from now on is not counted against the running jobs."""
        self._draining = True
        await asyncio.shield(asyncio.gather(*(job.uncount_run() for job in self._running)))

    async def stop(self) -> None:
        await self.drain()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*(worker.stop() for worker in self._workers))

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def check(self, spec: JobSpec, account: str) -> None:
        """Refuse a job that the queue or the devices cannot take now."""
        if self._draining:
            raise StatusError(StatusCode.UNAVAILABLE, "the server is shutting down")
        self.check_device(spec)
        self._waiting.check(spec, account)

    def check_device(self, spec: JobSpec) -> None:
        if not self._workers_for(spec):
            working = dict.fromkeys(w.device for w in self._workers if w not in self._broken)
            raise DeviceError(
                f"the server has no working {spec.task.options.device} device; "
                f"it has {', '.join(working) or 'none'}"
            )

    def add(self, job: Job) -> None:
        if job.spec.durable or not job.spec.is_small:  # the rest are too brief to log
            log.info("job queued", job=job.id, shape=job.spec.layout.shape)
        self._waiting.add(job)
        self._dispatch()

    def cancel(self, job: Job) -> None:
        """Stop working on a job. The caller must then end it."""
        job.cancelled = True
        if job in self._running:
            self._running[job].cancel()
        else:
            self._waiting.discard(job)

    def _workers_for(self, spec: JobSpec) -> list[Worker]:
        wanted = spec.device
        if wanted == "auto":  # only a worker that sees a GPU can judge whether to use it
            wanted = "cuda" if len(self.devices) > 1 else "cpu"
        elif wanted.startswith("cuda:"):
            wanted = f"cuda:{int(wanted[5:])}"
        return [
            worker
            for worker in self._workers
            if wanted in (worker.device, worker.device.partition(":")[0])
            and (spec.is_small or not worker.small_only)
            and worker not in self._broken
        ]

    def _dispatch(self) -> None:
        """Start jobs in turn, as far as there are workers and memory for them."""
        while self._idle and (found := self._next_in_turn()):
            job, worker = found
            self._waiting.discard(job)
            self._waiting.end_turn(job)
            self._running[job], job.running = worker, True
            self._admission.working_bytes += job.spec.working_bytes
            self._idle.pop(worker).set_result(job)

    def _next_in_turn(self) -> tuple[Job, Worker] | None:
        awaiting_memory = False
        for line in self._waiting.lines():
            worker = next((w for w in self._workers_for(line[0].spec) if w in self._idle), None)
            if worker is None:
                continue
            for job in line:
                spec = job.spec
                if awaiting_memory and not spec.is_small:
                    break
                if self._draining and spec.durable:
                    continue
                if job.is_suspect and any(other.is_suspect for other in self._running):
                    continue  # run suspects one at a time, to find which one kills the server
                if spec.is_small or self._admission.has_room_to_run(spec):
                    return job, worker
                # If nothing is running, later jobs hold the memory, so let them go first.
                awaiting_memory = self._admission.working_bytes > 0
        return None

    async def _dispatch_as_memory_frees(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._dispatch()

    async def _worker_loop(self, worker: Worker) -> None:
        while True:
            if not worker.ready or worker.exit.done():
                await self._restart(worker)
            next_job = self._idle[worker] = asyncio.get_running_loop().create_future()
            self._dispatch()
            if not next_job.done():
                await asyncio.wait((next_job, worker.exit), return_when=asyncio.FIRST_COMPLETED)
            if not next_job.done():
                del self._idle[worker]
                continue
            job = next_job.result()
            reserved = job.spec.working_bytes
            try:
                with JOB_SECONDS.labels(worker.device).time():
                    again = await self._run(job, worker)
            except Exception as error:
                worker.ready = again = False  # it may be in the middle of the job
                await job.end(failure_of(error))
            worker.clear_cancel()
            del self._running[job]
            self._admission.working_bytes -= reserved
            job.running = False
            if again and not job.cancelled:
                self._waiting.add(job, first=True)
            self._waiting.end_turn(job)  # whoever came during the job goes first
            if not worker.ready:
                self._dispatch()

    async def _run(self, job: Job, worker: Worker) -> bool:
        """Run the job once, and return whether to queue it again."""
        if self._draining and job.spec.durable:
            return True
        try:
            await job.before_run()
        except StatusError as error:
            if not job.cancelled:
                await job.end(error.failure)
        if job.cancelled or job.ended:
            return False
        with job.files() as files:
            if not worker.send(job.spec, *files):
                await job.uncount_run()
                return True
        while (report := await worker.receive()) is not None:
            if not job.cancelled and report.failure is None:
                await job.update(report)
            if report.ended:
                if not job.cancelled:
                    await job.end(report.failure)
                return False
        if job.cancelled:
            return False
        log.error("worker died", job=job.id, device=worker.device)
        if await job.retry_after_crash():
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
                self.check_device(job.spec)
            except DeviceError as error:
                self.cancel(job)
                await job.end(failure_of(error))
