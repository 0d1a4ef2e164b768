import pytest

from agglo_kernels.cpu.strategy import CpuStrategy
from agglo_kernels.distributed import blocks, replicas
from tests.distributed.clusters import Cluster


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    """Two workers that no test may harm. The second has two threads."""
    with Cluster(tmp_path_factory.mktemp("pair")) as cluster:
        cluster.add_workers(1)
        cluster.add_workers(1, threads=2)
        yield cluster


@pytest.fixture
def many_blocks(monkeypatch):
    """Cut small inputs as finely as large ones."""
    monkeypatch.setattr(replicas, "shard_count", lambda rows: 3)
    monkeypatch.setattr(blocks, "TASK_WORK", 3e5)
    monkeypatch.setattr(CpuStrategy, "few_rows", 300)
