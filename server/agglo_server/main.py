"""The `agglo-server` command: start, serve until a signal, drain, stop."""

import asyncio
import os
import resource
import signal
import sqlite3
import sys
from contextlib import AsyncExitStack, suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import start_http_server

from agglo_kernels.errors import DeviceError
from agglo_proto.messages import SERVICE
from agglo_proto.network import KEEPALIVE, split_address
from agglo_server.access import Access
from agglo_server.errors import StartError, StatusError
from agglo_server.jobs.admission import MESSAGE_BYTES, PLAIN_BYTES, Admission
from agglo_server.jobs.runner import Runner
from agglo_server.jobs.worker import find_devices
from agglo_server.logs import log, start_logging
from agglo_server.rpc.call import handlers
from agglo_server.rpc.service import Service
from agglo_server.settings import Settings, parse_settings
from agglo_server.storage.job_manager import JobManager


class _Health(health.aio.HealthServicer):  # type: ignore[misc]
    async def set_serving(self, serving: bool) -> None:
        answers = health_pb2.HealthCheckResponse
        for name in ("", SERVICE.full_name):
            await self.set(name, answers.SERVING if serving else answers.NOT_SERVING)

    def server(
        self, address: str, credentials: grpc.ServerCredentials | None, largest: int
    ) -> tuple[grpc.aio.Server, str]:
        """A server that answers health checks, not yet started, and the address that it got.

        gRPC itself cuts off a call with a message of over `largest` bytes.
        """
        # With so_reuseport, a second server would silently share the port.
        options = *KEEPALIVE, ("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", largest)
        server = grpc.aio.server(options=options)
        health_pb2_grpc.add_HealthServicer_to_server(self, server)
        try:
            if credentials is None:
                port = server.add_insecure_port(address)
            else:
                port = server.add_secure_port(address, credentials)
        except RuntimeError:
            hint = ", and are the TLS files a PEM certificate and its key" if credentials else ""
            raise StartError(f"cannot listen on {address}: is the port free{hint}?") from None
        return server, _with_port(address, port)


def _with_port(address: str, port: int) -> str:
    return f"{address.rpartition(':')[0]}:{port}"


async def _serve(settings: Settings) -> None:
    """Cancelling this once drains the server, and twice stops it at once."""
    access, status = Access(settings), _Health()
    await status.set_serving(serving=False)
    async with AsyncExitStack() as stack:
        # With room above the limit, a request that is too large gets advice and a line in the log.
        server, address = status.server(settings.listen, access.credentials, 4 * PLAIN_BYTES)
        access.address = address
        if settings.health_listen:
            health_server, where = status.server(settings.health_listen, None, MESSAGE_BYTES)
            await health_server.start()
            stack.push_async_callback(health_server.stop, None)
            log.info(f"health on {where}")
        if settings.metrics_listen:
            host, port = split_address(settings.metrics_listen)
            port = start_http_server(port, host)[0].server_port
            log.info(f"metrics on {_with_port(settings.metrics_listen, port)}")

        admission = Admission(settings)
        runner = Runner(await asyncio.to_thread(find_devices, settings.device), settings, admission)
        jobs = JobManager(settings, runner)
        await jobs.open_if_present()
        log.info("starting workers; the first start after installing compiles the kernels")
        stack.push_async_callback(runner.stop)
        await runner.start()

        server.add_generic_rpc_handlers(
            [handlers(Service(admission, runner, jobs), access, admission)]
        )
        names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
        reflection.enable_server_reflection(names, server)
        await server.start()
        stack.push_async_callback(server.stop, 0.2)
        await status.set_serving(serving=True)
        log.info(f"listening on {address}")
        try:
            await jobs.run_maintenance()
        except asyncio.CancelledError:
            log.info("draining")
            await runner.drain()
            await status.set_serving(serving=False)
            with suppress(TimeoutError):
                async with asyncio.timeout(settings.drain_seconds):
                    while runner.is_busy or admission.in_use:
                        await asyncio.sleep(0.05)


async def _serve_until_signal(settings: Settings) -> None:
    serving = asyncio.create_task(_serve(settings))
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        await serving
    log.info("stopped")


def main() -> None:
    settings = parse_settings()
    start_logging(settings.log_format)
    os.umask(0o077)
    # Each waiting call holds two files, and the usual soft limit is 1,024.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, hard), hard))
    try:
        asyncio.run(_serve_until_signal(settings))
    except (StartError, StatusError, DeviceError, OSError, sqlite3.Error) as error:
        log.error(f"cannot start: {error}")
        sys.exit(1)
