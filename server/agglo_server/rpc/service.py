"""The methods of the protocol. Every computation goes through the runner."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import BinaryIO

from agglo_kernels.analysis.cuts import check_cut
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_kernels.task import Task
from agglo_proto.layout import Layout
from agglo_proto.messages import read_cut, read_layout, read_task
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.errors import CANCELLED
from agglo_server.jobs.admission import MESSAGE_BYTES, Admission
from agglo_server.jobs.job import OneShotJob, memory_file
from agglo_server.jobs.runner import Runner
from agglo_server.jobs.spec import JobSpec, spec_of
from agglo_server.rpc.call import Call
from agglo_server.rpc.plain_numbers import build_response, plain_layout, write_upload
from agglo_server.storage.job_manager import JobManager


class Service:
    def __init__(self, admission: Admission, runner: Runner, jobs: JobManager) -> None:
        self._admission = admission
        self._runner = runner
        self._jobs = jobs
        self._version = version("agglo")

    def _admit(self, call: Call, spec: JobSpec, held: int) -> None:
        self._runner.check(spec, call.caller.account)
        kept = 2 * call.request_bytes if call.request_bytes > MESSAGE_BYTES else 0  # plain numbers
        total = spec.input_bytes + spec.output_bytes + kept
        self._admission.reserve(call.reservation, spec, held + kept, total=total)

    @asynccontextmanager
    async def _run_once(
        self, call: Call, spec: JobSpec, source: BinaryIO
    ) -> AsyncIterator[OneShotJob]:
        """Run a job for as long as the call lasts."""
        self._admit(call, spec, spec.input_bytes + spec.output_bytes)
        with memory_file() as result:
            job = OneShotJob(spec, call.caller.account, source, result)
            self._runner.add(job)
            try:
                yield job
            finally:
                if not job.ended:
                    self._runner.cancel(job)
                    await job.end(CANCELLED)

    async def Cluster(self, call: Call, request: pb.ClusterRequest) -> pb.ClusterResponse:
        cut = request.cut if request.HasField("cut") else None
        task = read_task(pb.Task(options=request.options, cut=cut))
        spec = JobSpec(task, plain_layout(request, call.request_bytes))
        self._admission.check(spec)
        self._admit(call, spec, spec.input_bytes)
        with memory_file() as source:
            await asyncio.to_thread(write_upload, request, source)
            async with self._run_once(call, spec, source) as job:
                events = [each async for batch in job.watch(job.result.fileno()) for each in batch]
        return build_response(job.started, events)

    async def Compute(self, call: Call, request: pb.ComputeRequest) -> None:
        spec = JobSpec(read_task(request.task), read_layout(request.upload))
        self._admission.check(spec)
        with memory_file() as source:
            async for chunk in call.upload(request, spec.input_bytes):
                self._admit(call, spec, source.tell() + len(chunk))
                source.write(chunk)
            async with self._run_once(call, spec, source) as job:
                async for events in job.watch(job.result.fileno()):
                    await call.write(pb.ComputeResponse(events=events))

    async def SubmitJob(self, call: Call, request: pb.SubmitJobRequest) -> pb.SubmitJobResponse:
        spec = spec_of(request)
        if len(request.submission.request_id) > 128:
            raise InputError("a request id has at most 128 characters")
        self._admission.check(spec)
        chunks = call.upload(request, spec.upload_bytes)
        job = await self._jobs.submit(call.caller, request, chunks)
        return pb.SubmitJobResponse(job=job.describe())

    async def WatchJob(self, call: Call, request: pb.WatchJobRequest) -> None:
        job = await self._jobs.find(call.caller, request.id)
        if request.from_step > job.spec.records:
            raise InputError(
                f"from_step is {request.from_step}, but the tree has {job.spec.records} merges"
            )
        with await job.open_result() as result:
            async for events in job.watch(result.fileno(), request.from_step):
                await call.write(pb.WatchJobResponse(events=events))

    async def GetJob(self, call: Call, request: pb.GetJobRequest) -> pb.GetJobResponse:
        return pb.GetJobResponse(job=(await self._jobs.find(call.caller, request.id)).describe())

    async def ListJobs(self, call: Call, request: pb.ListJobsRequest) -> pb.ListJobsResponse:
        if not re.fullmatch(r"[0-9]{0,18}", request.page_token):
            raise InputError("the page token is not one that this server gave")
        jobs, last = await self._jobs.page(call.caller, int(request.page_token or 0))
        described = [job.describe() for job in jobs]
        return pb.ListJobsResponse(jobs=described, next_page_token=str(last or ""))

    async def CancelJob(self, call: Call, request: pb.CancelJobRequest) -> pb.CancelJobResponse:
        job = await self._jobs.find(call.caller, request.id)
        await asyncio.shield(self._jobs.cancel(job))
        return pb.CancelJobResponse(job=job.describe())

    async def DeleteJob(self, call: Call, request: pb.DeleteJobRequest) -> pb.DeleteJobResponse:
        await asyncio.shield(self._jobs.delete(await self._jobs.find(call.caller, request.id)))
        return pb.DeleteJobResponse()

    async def CutJob(self, call: Call, request: pb.CutJobRequest) -> None:
        tree = await self._jobs.find(call.caller, request.id)
        task = Task("labels", Options(device="cpu"), *read_cut(request.cut))
        check_cut(tree.spec.rows, task.k, task.height)
        await tree.wait_for_success()
        spec = JobSpec(task, Layout.dense((tree.spec.records, 4)), cut_only=True)
        self._admit(call, spec, spec.input_bytes)
        with memory_file() as linkage:  # a checked copy, which later damage cannot reach
            with await tree.open_result() as result:
                await asyncio.to_thread(linkage.writelines, tree.merges(result.fileno()).chunks())
            async with self._run_once(call, spec, linkage) as job:
                async for events in job.watch(job.result.fileno()):
                    await call.write(pb.CutJobResponse(events=events))

    async def ReadAttachment(self, call: Call, request: pb.ReadAttachmentRequest) -> None:
        job = await self._jobs.find(call.caller, request.id)
        with await job.open_result() as result:
            for chunk in job.attachment(result.fileno()).chunks():
                await call.write(pb.ReadAttachmentResponse(chunk=chunk))

    async def GetServerInfo(self, _: Call, __: object) -> pb.GetServerInfoResponse:
        return pb.GetServerInfoResponse(
            version=self._version, devices=self._runner.devices, limits=self._admission.limits()
        )
