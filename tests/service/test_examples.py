"""The FastAPI and Node examples, against real servers."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pytest

import agglo
from tests.servers import wait_until
from tests.service.scripts import HOLD, job_data

EXAMPLES = Path(__file__).parents[2] / "examples"

# .ci/run fails unless it can provide both, so there these tests always run.
needs_node = pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLES / "node/node_modules").exists()),
    reason="needs Node.js, and `npm install` in examples/node",
)


@contextmanager
def web_service(address):
    """Gives a function that posts a question and returns the status and the answer."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "uvicorn", "--app-dir", EXAMPLES, "fastapi_app:app"]
        command += ["--fd", str(listener.fileno())]
        env = os.environ | {"AGGLO_SERVER": address}

        def post(**question):
            with closing(HTTPConnection(*listener.getsockname(), timeout=60)) as web:
                web.request(
                    "POST", "/labels", json.dumps(question), {"Content-Type": "application/json"}
                )
                response = web.getresponse()
                return response.status, json.load(response)

        with subprocess.Popen(command, env=env, pass_fds=[listener.fileno()]) as process:
            try:
                yield post
            finally:
                process.kill()


def test_fastapi_answers(server_address):
    with web_service(server_address) as post:
        assert post(rows=[[0, 0], [0, 1], [5, 5]], k=2) == (200, [0, 0, 1])
        status, answer = post(rows=[[0, 0], [0, 1]], k=3)
        assert status == 422 and "k" in answer["detail"]


def test_a_fastapi_request_that_times_out_stops_its_work(scripted):
    server = scripted().start()
    with web_service(server.address) as post:
        assert post(rows=job_data(HOLD)[:, None].tolist(), k=2, seconds=2)[0] == 504
        wait_until(lambda: "closed" in server.notes())


def run_node(rows, folder, address):
    (folder / "rows.json").write_text(json.dumps(rows))
    command = ["node", EXAMPLES / "node/cluster.js", folder / "rows.json", address]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@needs_node
def test_node_gets_the_same_tree_and_labels(server_address, tmp_path):
    rows = np.random.default_rng(0).normal(size=(1000, 768)).round(3)  # 6 MB
    done = run_node(rows.tolist(), tmp_path, server_address)
    assert done.returncode == 0, done.stderr
    *merges, last = map(json.loads, done.stdout.splitlines())
    tree = agglo.cluster(rows)
    assert [list(merge.values()) for merge in merges] == tree.linkage.tolist()
    assert last["labels"] == tree.cut(3).tolist()


@needs_node
def test_node_gets_the_servers_refusal(server_address, tmp_path):
    done = run_node([[1, 2], [3]], tmp_path, server_address)
    assert done.returncode == 1 and "INVALID_ARGUMENT: the upload ended after 24" in done.stderr
