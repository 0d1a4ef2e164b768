"""These tests need CuPy and a GPU: the emulated one or, if AGGLO_TEST_GPU is set, a real one.

They run in a process of their own (`make test-gpu`), since CuPy changes what `auto` does.
"""

import importlib
import os
import pkgutil
from types import SimpleNamespace

import pytest

import agglo_kernels.cuda
from agglo_kernels.cuda import strategy
from tests.gpu import emulator

if not (emulator.LIBRARY or os.environ.get("AGGLO_TEST_GPU")):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def gpu():
    """`cupy` and the modules that use it."""
    names = (module.name for module in pkgutil.iter_modules(agglo_kernels.cuda.__path__))
    modules = {name: importlib.import_module(f"agglo_kernels.cuda.{name}") for name in names}
    return SimpleNamespace(cupy=importlib.import_module("cupy"), **modules)


@pytest.fixture
def emulated():
    """The emulator's settings, for one test to change."""
    if not emulator.LIBRARY:
        pytest.skip("this needs the emulator")
    settings = emulator.settings()
    before = {name: getattr(settings, name) for name, _ in settings._fields_}
    yield settings
    for name, value in before.items():
        setattr(settings, name, value)


@pytest.fixture
def unpooled(gpu, monkeypatch):
    """Each array gets an allocation of its own, whose ends the emulator or a sanitizer watches."""
    no_pool = SimpleNamespace(malloc=None, free_all_blocks=lambda: None)
    monkeypatch.setattr(gpu.cupy.cuda, "MemoryPool", lambda: no_pool)
    gpu.cupy.cuda.set_allocator(None)
    yield
    gpu.cupy.cuda.set_allocator(gpu.cupy.get_default_memory_pool().malloc)


@pytest.fixture
def self_test_says(gpu, monkeypatch):
    def set_fault(fault):
        def self_test(*_):
            yield from ()
            return fault

        monkeypatch.setattr(gpu.gpus, "self_test", self_test)

    return set_fault


@pytest.fixture
def trusted(self_test_says):
    """Leave out the self-test, so that a fault shows in the test that is about it."""
    self_test_says(None)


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
        (gpu.members, "SLICE", 1),
        (gpu.products, "SLICE", 1),
        (gpu.tiles, "SLAB_PAIRS", 5000),
    ]:
        monkeypatch.setattr(module, name, value)
