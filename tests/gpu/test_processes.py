"""Servers and Dask clusters whose processes each have a GPU."""

import subprocess
import sys

import numpy as np
import pytest

import agglo
from agglo_kernels import devices
from agglo_kernels.algorithms.routes import Route
from agglo_kernels.options import METHODS
from benchmarks.gpu import ROOT, describe_checkout
from tests import kinds
from tests.oracle import assert_exact
from tests.samples import sample
from tests.servers import ServerProcess


@pytest.fixture(scope="module")
def gpu_client(tmp_path_factory):
    with (
        ServerProcess(tmp_path_factory.mktemp("server"), "--device", "cuda") as server,
        agglo.Client(server.address) as client,
    ):
        yield client


@pytest.mark.parametrize("method", METHODS)
def test_every_linkage_through_a_server(gpu_client, method):
    tree = gpu_client.cluster(data := sample("blobs", 560, 12), method, device="cuda")
    assert tree.device.startswith("cuda:")
    assert_exact(data, tree.linkage, method)


def test_a_server_runs_a_job_on_the_card_that_it_names(gpu_client, trusted):
    data = sample("blobs", 50, 12)
    for name in devices.working_gpus():
        assert gpu_client.cluster(data, device=name).device == name
    assert gpu_client.cluster(data).device == "cpu"


def test_bad_input_leaves_a_gpu_worker_working(gpu_client):
    with pytest.raises(agglo.InputError, match="row 1 is all zeros"):
        gpu_client.cluster([[0, 1], [0, 0], [2, 1]], metric="cosine", device="cuda:0")
    assert gpu_client.cluster([[0], [1], [3]], "single", device="cuda:0").linkage[-1, 2] == 2


@pytest.fixture(scope="module")
def dask_client(tmp_path_factory):
    pytest.importorskip("distributed")
    from tests.distributed.clusters import Cluster

    with Cluster(tmp_path_factory.mktemp("dask")) as cluster:
        cluster.add_workers(2)
        yield cluster.client


@pytest.mark.parametrize(
    ("method", "metric", "columns"),
    [
        *((method, "euclidean", 20) for method in METHODS[:5]),
        *(("ward", "euclidean", 6), ("average", "cosine", 20), ("complete", "cityblock", 20)),
        ("average", "jaccard", 100),
    ],
)
def test_dask_with_a_gpu_coordinator_and_workers(dask_client, by_lists, method, metric, columns):
    data = sample("blobs", 200, columns)
    data = kinds.fingerprints(200, columns, 0.4) if metric == "jaccard" else data
    tree = agglo.cluster(data, method, metric, device="cuda", scheduler=dask_client)
    assert tree.device == "cuda:0" and Route.DASK_SEARCH in tree.algorithm
    assert_exact(data, tree.linkage, method, metric)
    kernels_used = "__import__('agglo_kernels.cuda.launch', fromlist='_')._kernel.cache_info().hits"
    assert np.sum(list(dask_client.run(eval, kernels_used).values())) > 0


def test_a_checkout_that_is_not_installed_knows_its_version(tmp_path):
    describe_checkout(tmp_path)
    program = "from importlib.metadata import version; print(version('agglo'))"
    found = subprocess.check_output([sys.executable, "-ESc", program], cwd=tmp_path, text=True)
    assert f'version = "{found.strip()}"' in (ROOT / "pyproject.toml").read_text()
