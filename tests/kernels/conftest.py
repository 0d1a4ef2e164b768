import pytest

from agglo_kernels.cpu import strategy


@pytest.fixture(params=["matrix", "lists", "lists-and-few-rows"])
def route(request, monkeypatch):
    """Send small inputs down the paths that large ones take."""
    if request.param != "matrix":
        monkeypatch.setattr(strategy.CpuStrategy, "few_rows", 8)
    if request.param == "lists-and-few-rows":
        monkeypatch.setattr(strategy, "MATRIX_BYTES", 0)
    return request.param
