"""The program that a worker runs: warm up one device, then run jobs one at a time."""

import mmap
import os
import pickle
import select
import signal
import socket
import sys
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from grpc import StatusCode
from numpy.typing import NDArray

from agglo_kernels import engine
from agglo_kernels.analysis.cuts import cut_at_height, cut_into
from agglo_kernels.errors import DeviceError
from agglo_kernels.events import DistanceRows, Events, Finished, Labels, Merges, Progress, Started
from agglo_kernels.warm_up import warm_up
from agglo_server.checksums import Checksums
from agglo_server.disk import sync
from agglo_server.errors import CANCELLED, StatusError, failure_of
from agglo_server.jobs.spec import LENGTH, JobSpec, Report, encode_frame
from agglo_server.logs import start_logging

_REPORT_SECONDS = 0.005
"""Events closer together than this share a report, so that a small job needs only one."""


class WorkerProcess:
    def __init__(self, server: socket.socket, device: str, scheduler: str | None) -> None:
        self._socket = server
        self._device = device
        self._own_device = "cpu" if device == "cpu" else "cuda:0"  # it sees only its own GPU
        self._scheduler = scheduler
        self._cancels = select.poll()
        self._cancels.register(server, select.POLLIN)

    def serve(self) -> None:
        report = Report()
        try:
            warm_up(self._own_device)
        except Exception as error:
            report = Report(failure=failure_of(error), exiting=True)
        self._socket.sendall(encode_frame(report))
        while not report.exiting:
            head, files, _, _ = socket.recv_fds(self._socket, LENGTH.size, 2)
            if not head:
                return
            if length := LENGTH.unpack(head)[0]:
                spec = pickle.loads(self._socket.recv(length, socket.MSG_WAITALL))
                try:
                    report = self._run(spec, *files)
                except Exception as error:
                    failure = failure_of(error)
                    # An unforeseen error may have broken the CUDA context, which cannot be reset.
                    exiting = failure.code is StatusCode.INTERNAL or (
                        isinstance(error, DeviceError) and self._device != "cpu"
                    )
                    report = Report(ended=True, failure=failure, exiting=exiting)
                self._socket.sendall(encode_frame(report))
                for file in files:
                    os.close(file)

    def _run(self, spec: JobSpec, source: int, result: int) -> Report:
        started, progress, done = None, None, 0
        reported_at, synced = time.monotonic(), 0
        checksums, finished = Checksums(), Finished(())

        def report(ended: bool) -> Report:
            nonlocal started, synced
            if spec.durable and synced < done:
                sync(result)
                synced = done
            new_start, started = started, None
            return Report(new_start, progress, done, checksums.digest(), ended, None, *finished)

        with closing(self._events(spec, source)) as events:
            for event in events:
                match event:
                    case Started(options=options):
                        device = "cpu" if options.device == "cpu" else self._device
                        started = event._replace(options=replace(options, device=device))
                    case Finished():
                        finished = event
                    case Progress():
                        progress = event
                    case Merges(_, records) | DistanceRows(_, records) | Labels(records):
                        _write(spec, result, done, records, checksums)
                        done += len(records)
                if self._cancels.poll(0):
                    raise StatusError(*CANCELLED)
                if time.monotonic() - reported_at > _REPORT_SECONDS:
                    self._socket.sendall(encode_frame(report(ended=False)))
                    reported_at = time.monotonic()
        return report(ended=True)

    def _events(self, spec: JobSpec, source: int) -> Events:
        task, layout, size = spec.task, spec.layout, spec.input_bytes
        content = mmap.mmap(source, size, access=mmap.ACCESS_COPY) if size else bytearray()
        data = layout.read(content)
        if spec.cut_only:
            height = task.height or 0.0
            yield Labels(cut_into(data, task.k) if task.k else cut_at_height(data, height))
            return
        weights = None
        if layout.weighted:
            weights = np.frombuffer(content, "<f8", offset=layout.array_bytes).copy()
        # With a scheduler, `auto` leaves each Dask worker its own choice.
        if task.options.device != "auto" or (self._device == "cpu" and self._scheduler is None):
            task = replace(task, options=replace(task.options, device=self._own_device))
        yield from engine.run(task, data, weights, self._scheduler)


def _write(
    spec: JobSpec, result: int, first: int, records: NDArray[Any], checksums: Checksums
) -> None:
    records = np.ascontiguousarray(records, "<i8" if spec.task.output == "labels" else "<f8")
    offset, rest = first * spec.record_bytes, records.reshape(-1).view(np.uint8)
    if spec.durable:
        checksums.update(rest.data)
        # An earlier run may have sent these merges; those it did not reach are still zeros.
        content = os.pread(result, len(rest), offset)
        earlier = np.frombuffer(content, "<f8", len(content) // 32 * 4).reshape(-1, 4)
        if (earlier != records[: len(earlier)])[earlier[:, 3] != 0].any():
            raise StatusError(
                StatusCode.DATA_LOSS,
                "the job ran again after a restart and would have contradicted merges that it "
                "had already sent; the server's version or hardware has changed, or its disk is "
                "damaged. Delete the job and submit it again",
            )
    while len(rest):
        written = os.pwrite(result, rest.data, offset)
        offset, rest = offset + written, rest[written:]


def _exit_with_server() -> None:
    os.read(0, 1)  # the server never writes to this pipe, so this returns when it dies
    os._exit(0)


def main() -> None:
    server, device, log_format, scheduler = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the server needs its workers while it drains
    threading.Thread(target=_exit_with_server, daemon=True).start()
    start_logging(log_format)
    with suppress(ConnectionError):
        WorkerProcess(socket.socket(fileno=int(server)), device, scheduler or None).serve()


if __name__ == "__main__":
    main()
