"""The methods of the protocol. All that computes goes through the one runner."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import BinaryIO

import numpy as np

from agglo_kernels.cuts import check_cut
from agglo_kernels.errors import InputError
from agglo_kernels.options import Options
from agglo_proto.messages import read_cut, read_layout, read_task
from agglo_proto.task import Layout, Task
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.admission import Admission
from agglo_server.call import Call
from agglo_server.failures import CANCELLED
from agglo_server.job import PassingJob, memory_file
from agglo_server.orders import Order, order_of
from agglo_server.plain_numbers import response_of, table_of
from agglo_server.runner import Runner
from agglo_server.stored_jobs import StoredJobs


class Service:
    def __init__(self, admission: Admission, runner: Runner, jobs: StoredJobs) -> None:
        self._admission = admission
        self._runner = runner
        self._jobs = jobs
        self._version = version("agglo")

    def _admit(self, call: Call, order: Order, held: int) -> None:
        self._runner.check(order)
        expecting = order.input_bytes + order.output_bytes
        self._admission.hold(call.share, order, held, expecting=expecting)

    @asynccontextmanager
    async def _passing_job(
        self, call: Call, order: Order, source: BinaryIO
    ) -> AsyncIterator[PassingJob]:
        """Run an order for as long as the call lasts."""
        self._admit(call, order, order.input_bytes + order.output_bytes)
        with memory_file() as result:
            job = PassingJob(order, source, result)
            self._runner.add(job)
            try:
                yield job
            finally:
                if not job.ended:
                    self._runner.withdraw(job)
                    await job.end(CANCELLED)

    async def Cluster(self, call: Call, request: pb.ClusterRequest) -> pb.ClusterResponse:
        table = await asyncio.to_thread(table_of, request)
        cut = request.cut if request.HasField("cut") else None
        task = read_task(pb.Task(options=request.options, cut=cut))
        order = Order(task, Layout(table.shape, weighted=bool(request.weights)))
        self._admission.check(order)
        with memory_file() as source:
            source.write(table.tobytes() + np.array(request.weights, "<f8").tobytes())
            async with self._passing_job(call, order, source) as job:
                events = [each async for batch in job.watch(job.result.fileno()) for each in batch]
        return response_of(job.started, events)

    async def Compute(self, call: Call, request: pb.ComputeRequest) -> None:
        order = Order(read_task(request.task), read_layout(request.upload))
        self._admission.check(order)
        with memory_file() as source:
            async for chunk in call.upload(request, order.input_bytes):
                self._admit(call, order, source.tell() + len(chunk))
                source.write(chunk)
            async with self._passing_job(call, order, source) as job:
                async for events in job.watch(job.result.fileno()):
                    await call.write(pb.ComputeResponse(events=events))

    async def SubmitJob(self, call: Call, request: pb.SubmitJobRequest) -> pb.SubmitJobResponse:
        order = order_of(request)
        if len(request.submission.request_id) > 128:
            raise InputError("a request id has at most 128 characters")
        self._admission.check(order)
        chunks = call.upload(request, order.upload_bytes)
        job = await self._jobs.submit(call.caller, request, chunks)
        return pb.SubmitJobResponse(job=job.describe())

    async def WatchJob(self, call: Call, request: pb.WatchJobRequest) -> None:
        job = await self._jobs.find(call.caller, request.id)
        if request.from_step > job.order.records:
            raise InputError(
                f"from_step is {request.from_step}, but the tree has {job.order.records} merges"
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
        check_cut(tree.order.rows, task.k, task.height)
        await tree.success()
        order = Order(task, Layout((tree.order.records, 4)), of_tree=True)
        self._admit(call, order, order.input_bytes)
        with memory_file() as linkage:  # a checked copy, which later damage cannot reach
            with await tree.open_result() as result:
                await asyncio.to_thread(linkage.writelines, tree.merges(result.fileno()).chunks())
            async with self._passing_job(call, order, linkage) as job:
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
