"""All submitted jobs: accepting them, finding them, running them again and letting them expire."""

import asyncio
import hashlib
import sqlite3
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, BinaryIO, TypeVar

from grpc import StatusCode

from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.access import Caller
from agglo_server.errors import CANCELLED, StatusError
from agglo_server.jobs.job import new_id
from agglo_server.jobs.runner import Runner
from agglo_server.jobs.spec import JobSpec, spec_of
from agglo_server.logs import log
from agglo_server.settings import Settings
from agglo_server.storage.database import Record
from agglo_server.storage.quota import Quota
from agglo_server.storage.recovery import recover
from agglo_server.storage.store import ARRAYS, DATABASE, Store
from agglo_server.storage.stored_job import StoredJob, not_found

T = TypeVar("T")


class JobManager:
    def __init__(self, settings: Settings, runner: Runner) -> None:
        self._folder = settings.state_dir
        self._keep_seconds = 3600 * settings.keep_hours
        self._runner = runner
        self._quota = Quota(settings.max_stored_bytes)
        self._store: Store | None = None
        self._thread = ThreadPoolExecutor(1, "store")
        self._accepting = asyncio.Lock()
        self._active: dict[str, StoredJob] = {}
        """Jobs whose end is not yet on the disk."""

    async def _offload(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)

    async def open_if_present(self) -> None:
        if any((self._folder / name).exists() for name in (DATABASE, ARRAYS)):
            await self._open()

    async def _open(self) -> Store:
        async with self._accepting:
            if self._store is None:
                store = await self._offload(Store, self._folder)
                await self._offload(recover, store)
                records = await self._offload(store.database.unfinished)
                for job_id, account in (await self._offload(store.database.accounts)).items():
                    self._quota.count(job_id, account, store.bytes_of(job_id))
                self._store = store
                for record in records:
                    self._run(store, record)
                await self._runner.fail_jobs_without_device()
            return self._store

    def _run(self, store: Store, record: Record) -> StoredJob:
        job = self._active[record.id] = self._job(store, record)
        self._runner.add(job)
        return job

    def _job(self, store: Store, record: Record) -> StoredJob:
        return self._active.get(record.id) or StoredJob(record, store, self)

    async def save(self, job: StoredJob) -> None:
        """If the write fails, the job goes on from memory, and `run_maintenance` tries again."""
        assert self._store is not None
        record = replace(job.record)
        try:
            await self._offload(self._store.save, record)
        except (sqlite3.Error, OSError) as error:
            log.error("cannot record the job's state", job=job.id, error=str(error))
        else:
            if record.status is not None:
                self._active.pop(job.id, None)
                self._quota.count(job.id, job.account, self._store.bytes_of(job.id))

    async def has(self, job_id: str) -> bool:
        assert self._store is not None
        return await self._offload(self._store.database.has, job_id)

    async def submit(
        self, caller: Caller, request: pb.SubmitJobRequest, chunks: AsyncIterator[bytes]
    ) -> StoredJob:
        """Changes to the store are shielded, so a cancelled call cannot leave one half done."""
        store = self._store or await asyncio.shield(self._open())
        head = pb.SubmitJobRequest(upload=request.upload, submission=request.submission)
        request_id, spec = request.submission.request_id or None, spec_of(head)
        record = Record(new_id(), caller.owner, caller.user, request_id, head.SerializeToString())
        digest = hashlib.sha256(record.request)

        if earlier := await self._offload(store.database.find_request, caller, request_id):
            async for chunk in chunks:  # a retry needs no room in the queue or on the disk
                digest.update(chunk)
            return self._retried_job(store, earlier, digest.hexdigest())

        def append(file: BinaryIO, chunk: bytes) -> None:
            store.require_space(len(chunk))
            digest.update(chunk)
            file.write(chunk)

        self._runner.check(spec, record.account)
        result_bytes = spec.output_bytes + spec.attachment_bytes
        store.require_space(spec.upload_bytes + result_bytes)
        self._quota.claim(record.id, record.account, spec.upload_bytes + result_bytes)
        try:
            with store.input_path(record.id).open("xb") as file:
                async for chunk in chunks:
                    await asyncio.to_thread(append, file, chunk)
            store.require_space(result_bytes)
        except BaseException:
            self._discard(store, record.id)
            raise
        record.digest = digest.hexdigest()
        return await asyncio.shield(self._accept(store, caller, record, spec))

    async def _accept(
        self, store: Store, caller: Caller, record: Record, spec: JobSpec
    ) -> StoredJob:
        try:
            sizes = spec.input_bytes, spec.output_bytes
            await asyncio.to_thread(store.write_result_file, record, *sizes)
            async with self._accepting:
                earlier = await self._offload(
                    store.database.find_request, caller, record.request_id
                )
                if earlier is None:
                    self._runner.check(spec, record.account)
                    record.submitted = time.time()
                    await self._offload(store.add, record)
                    return self._run(store, record)
        except Exception:
            self._discard(store, record.id)
            raise
        self._discard(store, record.id)  # another try of the same request got there first
        return self._retried_job(store, earlier, record.digest)

    def _discard(self, store: Store, job_id: str) -> None:
        """Remove an upload that did not become a job."""
        self._quota.release(job_id)
        store.remove_files(job_id)

    def _retried_job(self, store: Store, earlier: Record, digest: str) -> StoredJob:
        if digest != earlier.digest:
            message = "this request id was used before, with other data or options"
            raise StatusError(StatusCode.ALREADY_EXISTS, message)
        return self._job(store, earlier)

    async def find(self, caller: Caller, job_id: str) -> StoredJob:
        if self._store and (
            record := await self._offload(self._store.database.find, caller, job_id)
        ):
            return self._job(self._store, record)
        raise not_found(job_id)

    async def page(self, caller: Caller, after: int) -> tuple[list[StoredJob], int | None]:
        if self._store is None:
            return [], None
        records, last = await self._offload(self._store.database.page, caller, after)
        return [self._job(self._store, record) for record in records], last

    async def cancel(self, job: StoredJob) -> None:
        if not job.ended:
            self._runner.cancel(job)
            await job.end(CANCELLED)

    async def delete(self, job: StoredJob) -> None:
        await self.cancel(job)
        await self._remove(job.id, "job deleted")

    async def _remove(self, job_id: str, message: str) -> None:
        assert self._store is not None
        await self._offload(self._store.delete, job_id)
        self._active.pop(job_id, None)
        self._quota.release(job_id)
        log.info(message, job=job_id)

    async def run_maintenance(self) -> None:
        while True:
            await asyncio.sleep(min(60, max(1, self._keep_seconds)))
            if self._store is None:
                continue
            for job in [job for job in self._active.values() if job.ended]:
                await self.save(job)
            try:
                oldest = time.time() - self._keep_seconds
                for job_id in await self._offload(self._store.database.expired, oldest):
                    await self._remove(job_id, "job expired")
            except (sqlite3.Error, OSError) as error:
                log.error("cannot remove old jobs", error=str(error))
