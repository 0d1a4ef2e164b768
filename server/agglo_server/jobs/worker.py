"""The server's side of one worker process."""

import asyncio
import os
import pickle
import socket
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

from agglo_kernels.errors import DeviceError
from agglo_server.jobs.spec import LENGTH, JobSpec, Report, encode_frame
from agglo_server.logs import log
from agglo_server.settings import Settings

_CANCEL_SECONDS = 3
"""Kernels look for a cancel about once a second. A worker that takes longer is killed."""


def find_devices(wanted: str) -> list[str]:
    """The CPU and the GPUs to serve. A GPU that is named but broken fails later, at warm-up."""
    if wanted not in ("auto", "cuda"):
        return list(dict.fromkeys(["cpu", wanted]))
    gpus = []
    if find_spec("cupy"):
        # In a process of its own, since a CUDA context lasts as long as its process.
        program = "from agglo_kernels.devices import working_gpus; print(*working_gpus())"
        found = subprocess.run([sys.executable, "-P", "-c", program], stdout=subprocess.PIPE)
        gpus = found.stdout.decode().split()
    if not gpus and wanted == "auto":
        log.warning("no working GPU was found, so every job runs on the CPU")
        return ["cpu"]
    return ["cpu", *(gpus or ["cuda:0"])]


class Worker:
    def __init__(self, device: str, small_only: bool, settings: Settings) -> None:
        self.device = device
        self.small_only = small_only
        self.ready = False
        self._settings = settings
        self._process: asyncio.subprocess.Process | None = None
        self._kill_timer: asyncio.TimerHandle | None = None

    async def start(self) -> None:
        """Spawn the process and wait until its kernels are loaded; DeviceError if that fails."""
        await self.stop()
        self._socket, worker_end = socket.socketpair()
        with worker_end:
            self._reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "agglo_server.jobs.worker_process"),
                *(str(worker_end.fileno()), self.device),
                *(self._settings.log_format, self._settings.scheduler or ""),
                stdin=asyncio.subprocess.PIPE,
                pass_fds=[worker_end.fileno()],
                env=os.environ | {"CUDA_VISIBLE_DEVICES": self._visible_gpu()},
                start_new_session=True,  # Ctrl-C is for the server
            )
        self.exit = asyncio.create_task(self._process.wait())
        report = await self.receive()
        if report is None or report.failure:
            reason = report.failure.message if report and report.failure else "it crashed"
            raise DeviceError(f"the worker for {self.device} cannot start: {reason}")
        self.ready = True
        log.info("worker ready", device=self.device, pid=self._process.pid, small=self.small_only)

    def _visible_gpu(self) -> str:
        if self.device == "cpu":
            return ""
        index = int(self.device.partition(":")[2])
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
            return str(index)
        return "".join(visible.split(",")[index : index + 1])

    def send(self, spec: JobSpec, source: int, result: int) -> bool:
        """Send a job. False if the process has died."""
        frame = encode_frame(spec)
        try:
            sent = socket.send_fds(self._socket, [frame], [source, result])
            self._writer.write(frame[sent:])  # a long frame does not fit the socket at once
        except ConnectionError:
            self.ready = False
        return self.ready

    async def receive(self) -> Report | None:
        """The next report, or None if the process has died."""
        report: Report | None = None
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            [length] = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
            report = pickle.loads(await self._reader.readexactly(length))
        if report is None or report.exiting:
            self.ready = False
        return report

    def cancel(self) -> None:
        """Ask the job to stop, and kill the process unless `clear_cancel` is called in time."""
        if self._kill_timer is None:
            self._writer.write(LENGTH.pack(0))
            self._kill_timer = asyncio.get_running_loop().call_later(_CANCEL_SECONDS, self._kill)

    def clear_cancel(self) -> None:
        if self._kill_timer is not None:
            self._kill_timer.cancel()
            self._kill_timer = None

    def _kill(self) -> None:
        self.ready = False
        if self._process is not None:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def stop(self) -> None:
        self._kill()
        if self._process is not None:
            await self._process.wait()
            self._writer.close()
