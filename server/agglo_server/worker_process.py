"""The program that a worker runs: warm up one device, then carry out orders one at a time."""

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

from agglo_kernels.cuts import cut_at_height, cut_into
from agglo_kernels.devices import warm_up
from agglo_kernels.errors import DeviceError
from agglo_kernels.events import DistanceRows, Labels, Merges, Progress, Started
from agglo_proto.task import Events
from agglo_server.checksums import Checksums
from agglo_server.failures import CANCELLED, StatusError, failure_of
from agglo_server.logs import start_logging
from agglo_server.orders import LENGTH, Order, Report, framed

_REPORT_SECONDS = 0.005
"""Events closer together than this share a report, so that a small job needs only one."""


class WorkerProcess:
    def __init__(self, link: socket.socket, device: str, scheduler: str | None) -> None:
        self._link = link
        self._device = device
        self._own_device = "cpu" if device == "cpu" else "cuda:0"  # it sees only its own GPU
        self._scheduler = scheduler
        self._cancels = select.poll()
        self._cancels.register(link, select.POLLIN)

    def serve(self) -> None:
        report = Report()
        try:
            warm_up(self._own_device)
        except Exception as error:
            report = Report(failure=failure_of(error), leaving=True)
        self._link.sendall(framed(report))
        while not report.leaving:
            head, files, _, _ = socket.recv_fds(self._link, LENGTH.size, 2)
            if not head:
                return
            if length := LENGTH.unpack(head)[0]:
                order = pickle.loads(self._link.recv(length, socket.MSG_WAITALL))
                try:
                    report = self._carry_out(order, *files)
                except Exception as error:
                    failure = failure_of(error)
                    # An unforeseen error may have broken the CUDA context, which is for good.
                    leaving = failure.code is StatusCode.INTERNAL or (
                        isinstance(error, DeviceError) and self._device != "cpu"
                    )
                    report = Report(ended=True, failure=failure, leaving=leaving)
                self._link.sendall(framed(report))
                for file in files:
                    os.close(file)

    def _carry_out(self, order: Order, source: int, result: int) -> Report:
        started, progress, done = None, None, 0
        reported_at, synced = time.monotonic(), 0
        checksums = Checksums()

        def report(ended: bool) -> Report:
            nonlocal started, synced
            if order.durable and synced < done:
                os.fsync(result)
                synced = done
            news, started = started, None
            return Report(news, progress, done, checksums.digest(), ended)

        with closing(self._events(order, source)) as events:
            for event in events:
                match event:
                    case Started(options=options):
                        device = "cpu" if options.device == "cpu" else self._device
                        started = event._replace(options=replace(options, device=device))
                    case Progress():
                        progress = event
                    case Merges(_, records) | DistanceRows(_, records) | Labels(records):
                        _write(order, result, done, records, checksums)
                        done += len(records)
                if self._cancels.poll(0):
                    raise StatusError(*CANCELLED)
                if time.monotonic() - reported_at > _REPORT_SECONDS:
                    self._link.sendall(framed(report(ended=False)))
                    reported_at = time.monotonic()
        return report(ended=True)

    def _events(self, order: Order, source: int) -> Events:
        task, layout, size = order.task, order.layout, order.input_bytes
        content = mmap.mmap(source, size, access=mmap.ACCESS_COPY) if size else bytearray()
        data: NDArray[Any] = np.ndarray(layout.shape, layout.dtype, content)
        if order.of_tree:
            height = task.height or 0.0
            yield Labels(cut_into(data, task.k) if task.k else cut_at_height(data, height))
            return
        weights = None
        if layout.weighted:
            weights = np.frombuffer(content, "<f8", offset=layout.array_bytes).copy()
        # With a scheduler, `auto` leaves each Dask worker its own choice.
        if task.options.device != "auto" or (self._device == "cpu" and self._scheduler is None):
            task = replace(task, options=replace(task.options, device=self._own_device))
        yield from task.run(data, weights, self._scheduler)


def _write(
    order: Order, result: int, first: int, records: NDArray[Any], checksums: Checksums
) -> None:
    records = np.ascontiguousarray(records, "<i8" if order.task.output == "labels" else "<f8")
    offset, rest = first * order.record_bytes, records.reshape(-1).view(np.uint8)
    if order.durable:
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
    os.read(0, 1)  # only the server holds the other end, and it never writes
    os._exit(0)


def main() -> None:
    link, device, log_format, scheduler = sys.argv[1:]
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # the server drains, and needs us for that
    threading.Thread(target=_exit_with_server, daemon=True).start()
    start_logging(log_format)
    with suppress(ConnectionError):
        WorkerProcess(socket.socket(fileno=int(link)), device, scheduler or None).serve()


if __name__ == "__main__":
    main()
