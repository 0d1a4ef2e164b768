import os
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import grpc
import numpy as np
import pytest

import agglo
from agglo_proto.network import NO_PROXY
from agglo_proto.v1.clustering_pb2_grpc import ClusteringServiceStub
from tests.servers import CLIENTS, ServerProcess

HERE = Path(__file__).parent


class ScriptedServer(ServerProcess):
    """A real server whose kernels follow `scripts`."""

    def __init__(self, folder, stack, *options, env=None):
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        path = os.pathsep.join([str(HERE / "scripted"), str(HERE.parent.parent), *inherited])
        scripting = {"PYTHONPATH": path, "SCRIPT_FOLDER": str(folder)}
        super().__init__(folder, *options, env=scripting | (env or {}))
        self.folder = folder
        self._stack = stack

    def start(self):
        self._stack.callback(self.kill)
        return super().start()

    def client(self, kind=agglo.Client, **options):
        return self._stack.enter_context(kind(self.address, **options))

    def stub(self, *options):
        own_connection = "grpc.use_local_subchannel_pool", 1
        channel = grpc.insecure_channel(self.address, [*NO_PROXY, own_connection, *options])
        return ClusteringServiceStub(self._stack.enter_context(channel))

    def release(self):
        (self.folder / "go").touch()

    def notes(self):
        path = self.folder / "notes"
        return path.read_text().splitlines() if path.exists() else []

    def file(self, job_id, kind):
        return self.state / "arrays" / f"{job_id}.{kind}"

    def stored_files(self):
        return sorted(path.name for path in self.state.glob("arrays/*"))

    def write_format_1(self):
        """Give the state folder one finished job, as release 0.2.0 stored it, and return its id."""
        (self.state / "arrays").mkdir(parents=True)
        with closing(sqlite3.connect(self.state / "jobs.sqlite3")) as database:
            database.executescript((HERE / "state_format_1.sql").read_text())
        linkage = np.array([[0, 1, 0.25, 2], [2, 3, 0.75, 3]], "<f8")
        names = (
            b'{"format": "agglo-legend", "version": 1, "names": ["a", "b", "c"], "columns": ["x"]}'
        )
        self.file(job_id := "00000000000000a1", "result").write_bytes(linkage.tobytes() + names)
        return job_id


@pytest.fixture(params=CLIENTS)
def kind(request):
    """Each kind of client."""
    return CLIENTS[request.param]


@pytest.fixture
def either_client(kind, server_address):
    with kind(server_address) as client:
        yield client


@pytest.fixture(params=["embedded", *(f"remote-{name}" for name in CLIENTS)])
def api(request):
    """The same calls, in this process and through a server with each kind of client."""
    if request.param == "embedded":
        yield agglo
    else:
        kind = CLIENTS[request.param.removeprefix("remote-")]
        with kind(request.getfixturevalue("server_address")) as client:
            yield client


@pytest.fixture
def scripted(tmp_path):
    """Makes scripted servers, not yet started, and stops them after the test."""
    with ExitStack() as stack:
        yield lambda *options, name="server", env=None: ScriptedServer(
            tmp_path / name, stack, *options, env=env
        )
