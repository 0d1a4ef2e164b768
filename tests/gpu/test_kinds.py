"""Each kind of data that has GPU kernels, judged as on the CPU."""

import pytest

from tests.kernels import test_kinds as cpu

pytestmark = pytest.mark.usefixtures("unpooled")


@pytest.mark.parametrize("metric", ["jaccard", "dice", "hamming"])
def test_bits(by_lists, metric):
    cpu.check_bits(metric, 150, "cuda")


@pytest.mark.parametrize(("metric", "p"), cpu.WITH_GAPS)
def test_gaps(by_lists, metric, p):
    cpu.check_gaps(metric, p, "cuda")


@pytest.mark.parametrize("check", [cpu.check_gower, cpu.check_places, cpu.check_shares])
def test_metrics_of_particular_fields(by_lists, check):
    check("cuda")
