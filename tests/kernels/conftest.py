import pytest

from agglo_kernels.cpu import row_supply
from agglo_kernels.cpu.backend import CpuBackend


@pytest.fixture(params=["matrix", "lists", "lists-and-few-rows"])
def route(request, monkeypatch):
    """Send small inputs down the paths that large ones take."""
    if request.param != "matrix":
        monkeypatch.setattr(CpuBackend, "few_rows", 8)
    if request.param == "lists-and-few-rows":
        monkeypatch.setattr(row_supply, "ROW_BYTES", 0)
    return request.param
