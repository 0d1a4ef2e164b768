"""Combine the workers' partial neighbour lists, to the same result in any order of arrival."""

from agglo_kernels.distributed.tasks import Offers
from agglo_kernels.jit import inline, lean_kernel
from agglo_kernels.state import Neighbours


@inline
def _rank(slot: int, other: int) -> int:
    """Orders ties, differently for each slot, or they would all list the same few."""
    scrambled = (other ^ slot * 0x632BE59BD9B4E019) * 0x369DEA0F31A53F85
    return (scrambled ^ scrambled >> 31) * 0x2127599BF4325C37


@inline
def _goes_before(lists: Neighbours, slot: int, place: int, other: int, bound: float) -> bool:
    held = lists.other[slot, place]
    if bound != lists.bound[slot, place]:
        return bool(bound < lists.bound[slot, place])
    return bool(other >= 0 and (held < 0 or _rank(slot, other) < _rank(slot, held)))


@lean_kernel
def fold(lists: Neighbours, offers: Offers) -> None:
    """Insert each offer; a radius also empties the places behind it."""
    length = lists.other.shape[1]
    for i in range(len(offers.slot)):
        slot, other, bound = offers.slot[i], offers.other[i], offers.bound[i]
        place = length
        while place > 0 and _goes_before(lists, slot, place - 1, other, bound):
            place -= 1
        for later in range(length - 1, place - 1, -1):
            if later == place or other < 0:
                lists.other[slot, later], lists.bound[slot, later] = other, bound
                lists.exact[slot, later] = offers.exact[i]
            else:
                lists.other[slot, later] = lists.other[slot, later - 1]
                lists.bound[slot, later] = lists.bound[slot, later - 1]
                lists.exact[slot, later] = lists.exact[slot, later - 1]
