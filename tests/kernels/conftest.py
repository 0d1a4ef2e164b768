import pytest

from agglo_kernels.cpu import strategy
from agglo_kernels.cpu.search.schedule import Pairs


@pytest.fixture(params=["matrix", "lists", "lists-and-few-rows"])
def route(request, monkeypatch):
    """Send small inputs down the paths that large ones take."""
    if request.param != "matrix":
        monkeypatch.setattr(strategy.CpuStrategy, "few_rows", 8)
    if request.param == "lists-and-few-rows":
        monkeypatch.setattr(strategy, "MATRIX_BYTES", 0)
    return request.param


@pytest.fixture
def one_way(monkeypatch):
    """No search meets its pairs both ways at once, so each can use the centre filter."""
    monkeypatch.setattr(Pairs, "covering", lambda queries, targets: Pairs(queries, targets, False))
