import subprocess
import sys
from pathlib import Path

import dask.config
import numpy as np
import psutil
import pytest
from distributed import Security

import agglo
from tests.distributed.clusters import Cluster
from tests.samples import sample
from tests.servers import ServerProcess

DATA = sample("blobs", 1100, 20)


def tasks_done(cluster):
    return sum(cluster.client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def run_cli(folder, *arguments):
    np.save(folder / "data.npy", DATA)
    command = [Path(sys.executable).with_name("agglo"), "cluster", folder / "data.npy", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_the_command(pair, tmp_path):
    before = tasks_done(pair)
    result = run_cli(tmp_path, "-k", "5", "--scheduler", pair.address)
    assert tasks_done(pair) > before
    labels = [int(line.split(",")[1]) for line in result.stdout.splitlines()[1:]]
    assert labels == agglo.labels(DATA, k=5).tolist()
    result = run_cli(tmp_path, "-k", "5", "--method", "median", "--scheduler", pair.address)
    assert "runs on the coordinator alone" in result.stderr


def test_the_server(pair, tmp_path):
    expected, before = agglo.cluster(DATA, scheduler=pair.client).linkage, tasks_done(pair)
    with (
        ServerProcess(tmp_path, "--device", "cpu", "--scheduler", pair.address) as server,
        agglo.Client(server.address) as client,
    ):
        assert np.array_equal(client.cluster(DATA).linkage, expected)
        assert np.array_equal(client.submit(DATA).result().linkage, expected)
    assert tasks_done(pair) > before


def test_dasks_tls_settings_apply(tmp_path):
    security, settings = Security.temporary(), {}
    (certificate := tmp_path / "cert.pem").write_text(security.tls_ca_file)
    (key := tmp_path / "key.pem").write_text(security.tls_client_key)
    for role in ("scheduler", "worker", "client"):
        settings |= {f"tls.{role}.cert": certificate, f"tls.{role}.key": key}
    settings |= {"tls.ca_file": certificate, "require_encryption": True}
    settings = {f"distributed.comm.{name}": str(value) for name, value in settings.items()}
    env = {f"DASK_{name.upper().replace('.', '__')}": value for name, value in settings.items()}
    stranger = {"distributed.comm.tls.client.cert": None, "distributed.comm.tls.client.key": None}
    stranger["distributed.comm.timeouts.connect"] = "500ms"

    with dask.config.set(settings), Cluster(tmp_path, "--protocol", "tls", env=env) as cluster:
        cluster.add_workers(1)
        assert cluster.address.startswith("tls://127.0.0.1:")
        tree = agglo.cluster(DATA, scheduler=cluster.address)
        assert tasks_done(cluster)
        with dask.config.set(stranger), pytest.raises(agglo.DeviceError, match="cannot reach"):
            agglo.cluster(DATA, scheduler=cluster.address)
    np.testing.assert_allclose(tree.linkage, agglo.cluster(DATA).linkage, rtol=1e-12)


def test_the_manuals_cluster_listens_on_loopback_alone(pair):
    ports = [port for process in pair.processes for port in process.net_connections()]
    assert {port.laddr.ip for port in ports if port.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
