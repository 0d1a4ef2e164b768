import os
from contextlib import ExitStack
from pathlib import Path

import grpc
import pytest

import agglo
from agglo_proto.network import NO_PROXY
from agglo_proto.v1.clustering_pb2_grpc import ClusteringServiceStub
from tests.servers import ServerProcess

HERE = Path(__file__).parent


class ScriptedServer(ServerProcess):
    """A real server whose kernels follow `scripts`."""

    def __init__(self, folder, stack, *options, env=None):
        path = os.pathsep.join([str(HERE / "scripted"), str(HERE.parent.parent)])
        scripting = {"PYTHONPATH": path, "SCRIPT_FOLDER": str(folder)}
        super().__init__(folder, *options, env=scripting | (env or {}))
        self.folder = folder
        self._stack = stack

    def start(self):
        self._stack.callback(self.kill)
        return super().start()

    def client(self, **options):
        return self._stack.enter_context(agglo.Client(self.address, **options))

    def stub(self, *options):
        channel = grpc.insecure_channel(self.address, [*NO_PROXY, *options])
        return ClusteringServiceStub(self._stack.enter_context(channel))

    def release(self):
        (self.folder / "go").touch()

    def notes(self):
        path = self.folder / "notes"
        return path.read_text().splitlines() if path.exists() else []

    def stored_files(self):
        return sorted(path.name for path in self.state.glob("arrays/*"))


@pytest.fixture
def scripted(tmp_path):
    """Makes scripted servers, not yet started, and stops them after the test."""
    with ExitStack() as stack:
        yield lambda *options, name="server", env=None: ScriptedServer(
            tmp_path / name, stack, *options, env=env
        )
