"""These tests run on the host's stand-in for CuPy or, if AGGLO_TEST_GPU is set, on a real GPU.

Set to "unpooled", it gives each array an allocation of its own, whose ends a sanitizer can watch.
"""

import importlib
import os
import sys
from types import SimpleNamespace

import pytest

import agglo_kernels.cuda
from agglo_kernels import devices
from agglo_kernels.cuda import strategy

_LOAD_CUPY = (
    "backend",
    "gpus",
    "generic",
    "kdtree",
    "launch",
    "merging",
    "products",
    "searcher",
    "session",
    "tiles",
)


@pytest.fixture(scope="module")
def gpu():
    """`cupy` and the modules that use it. Other tests never see the stand-in."""
    real = os.environ.get("AGGLO_TEST_GPU")
    cupy = importlib.import_module("cupy" if real else "tests.gpu.host.cupy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", cupy)
        if real == "unpooled":
            no_pool = SimpleNamespace(malloc=None, free_all_blocks=lambda: None)
            patch.setattr(cupy.cuda, "MemoryPool", lambda: no_pool)
        modules = {
            name: importlib.import_module(f"agglo_kernels.cuda.{name}") for name in _LOAD_CUPY
        }
        devices._gpu_if_any.cache_clear()
        yield SimpleNamespace(cupy=cupy, **modules)
    devices._gpu_if_any.cache_clear()
    for name in () if real else _LOAD_CUPY:
        del sys.modules[f"agglo_kernels.cuda.{name}"]
        delattr(agglo_kernels.cuda, name)


@pytest.fixture
def trusted(gpu, monkeypatch):
    """Leave out the self-test, so that a fault shows in the test that is about it."""
    monkeypatch.setattr(gpu.gpus, "fault", lambda index: None)


@pytest.fixture
def by_lists(gpu, trusted, monkeypatch):
    """Send small inputs down the paths that large ones take."""
    monkeypatch.setattr(strategy.CudaStrategy, "few_rows", 8)


@pytest.fixture
def in_slices(gpu, by_lists, monkeypatch):
    """Also cut all work into as many pieces as a large input's."""
    for module, name, value in [
        (strategy, "LONG_LIST", 19),
        (gpu.searcher, "WARP_WORK", 1000),
        (strategy, "MATRIX_BYTES", 8 * 40 * 40),
        (gpu.generic, "COLUMNS_A_BLOCK", 70),
        (gpu.generic, "STEPS", 25),
        (gpu.kdtree, "QUERIES", 50),
        (gpu.launch, "SLICE", 1),
        (gpu.products, "QUERY_PANELS", 1),
        (gpu.products, "SLICE", 1),
        (gpu.tiles, "SLAB_PAIRS", 5000),
    ]:
        monkeypatch.setattr(module, name, value)
