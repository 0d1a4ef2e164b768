import numpy as np
import pytest

from agglo_kernels.algorithms.state import Neighbours
from agglo_kernels.cpu.search.lists import combine


def folded(candidates, order):
    lists = Neighbours.empty(np, 20, 6, np.inf)
    lists.bound[:] = np.inf
    combine(lists, *(array[order] for array in candidates))
    return lists


@pytest.mark.parametrize("seed", range(5))
def test_lists_hold_the_nearest_within_every_radius_in_any_order(seed):
    random = np.random.default_rng(seed)
    slot, bound = np.arange(20, dtype=np.int32).repeat(30), random.integers(12, size=600) * 1.0
    other = np.where(random.random(600) < 0.1, -1, np.arange(600)).astype(np.int32)
    candidates = slot, other, bound
    lists, again = folded(candidates, np.arange(600)), folded(candidates, random.permutation(600))
    assert all(map(np.array_equal, lists, again))
    listed = lists.other >= 0
    assert np.array_equal(lists.bound[listed], bound[lists.other[listed]])
    for s in range(20):
        radius = bound[(slot == s) & (other < 0)].min(initial=np.inf)
        entries = np.sort(bound[(slot == s) & (other >= 0)])[:6]
        assert np.array_equal(lists.bound[s], np.minimum(entries, radius))
        assert listed[s].sum() == (entries <= radius).sum()
