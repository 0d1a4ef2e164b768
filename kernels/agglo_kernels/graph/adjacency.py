"""Which clusters an edge joins, as they merge.

Each cluster has a small hash table from a neighbour to their edge. A merge empties the smaller
table into the larger, so a hub pays for the neighbours that it gains and not for those that it has
(Dhulipala, Eisenstat, Łącki, Mirrokni and Shi 2021).
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from agglo_kernels.cpu.executor import Executor
from agglo_kernels.cpu.simd import element, prefetch
from agglo_kernels.events import Steps
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.jit import as_int64, inline, lean_kernel, routine

EMPTY = -1
NEIGHBOUR, GONE_EDGE, KEPT_EDGE = range(3)
_START, _CAPACITY, _DEGREE = range(3)
_LOW_HALF = 2**32 - 1
_GOLDEN = 0x61C8864680B583EB  # multiplying by it scatters successive slots
Table: TypeAlias = tuple[int, int]
"""Where it starts among the cells, and its length."""


class Adjacency(NamedTuple):
    cells: Array
    """All the tables. A cell has a neighbour, or EMPTY, in its high half and their edge below."""
    tables: Array
    """For each slot, where its table starts, its length (a power of two) and its entries."""
    used: Array
    """The end of the last table. Those that have been left behind are reclaimed by `compact`."""
    moved: Array
    """After a merge: each neighbour of the slot that went, their edge, and the one that the
    neighbour already had to the slot that stays, or EMPTY."""


def build_adjacency(executor: Executor, rows: int, edges: Array) -> Steps[Adjacency]:
    """Edges are distinct int32 pairs, and are known by their places in this array."""
    # A table has under 3 cells for each edge that its rows began with, and 2 more. So compacting
    # always frees a cell for each edge, and room for two of the largest table.
    cells = np.empty(7 * len(edges) + 8 * rows + 4, np.int64)
    adjacency = Adjacency(
        cells, np.zeros((rows, 3), np.int64), np.zeros(1, np.int64), np.empty((rows, 3), np.int64)
    )
    yield from executor.call(_fill, adjacency, edges)
    return adjacency


def compact(adjacency: Adjacency) -> None:
    live = np.flatnonzero(adjacency.tables[:, _CAPACITY])
    _slide_down(adjacency, live[adjacency.tables[live, _START].argsort()])


def is_full(adjacency: Adjacency) -> bool:
    """Whether the next merge might find no room for its table."""
    needed: int = adjacency.used[0] + 3 * len(adjacency.tables) + 2
    return needed > len(adjacency.cells)


must_compact = inline(is_full)


@inline
def table_of(adjacency: Adjacency, slot: int) -> Table:
    return adjacency.tables[slot, _START], adjacency.tables[slot, _CAPACITY]


@inline
def entry(adjacency: Adjacency, table: Table, place: int) -> tuple[int, int]:
    """The neighbour, which may be EMPTY, and the edge."""
    cell = element(adjacency.cells, table[0] + place)
    return cell >> 32, cell & _LOW_HALF


@inline
def _write(adjacency: Adjacency, table: Table, place: int, neighbour: int, edge: int) -> None:
    adjacency.cells[np.uint64(table[0] + place)] = neighbour << 32 | edge


@inline
def _home(table: Table, neighbour: int) -> int:
    return (neighbour * _GOLDEN >> 32) & (table[1] - 1)


@inline
def _find(adjacency: Adjacency, table: Table, neighbour: int) -> int:
    """The neighbour's place, or the empty one where it would go."""
    place = _home(table, neighbour)
    while entry(adjacency, table, place)[0] not in (EMPTY, neighbour):
        place = (place + 1) & (table[1] - 1)
    return place


@inline
def _put(adjacency: Adjacency, table: Table, neighbour: int, edge: int) -> None:
    _write(adjacency, table, _find(adjacency, table, neighbour), neighbour, edge)


@inline
def _remove(adjacency: Adjacency, table: Table, neighbour: int) -> None:
    """Later entries move up into the hole, so that no search stops short of them."""
    hole = place = _find(adjacency, table, neighbour)
    later, mask = entry(adjacency, table, place)[0], table[1] - 1
    while later != EMPTY:
        place = (place + 1) & mask
        later, edge = entry(adjacency, table, place)
        if later != EMPTY and (place - _home(table, later)) & mask >= (place - hole) & mask:
            _write(adjacency, table, hole, later, edge)
            hole = place
    _write(adjacency, table, hole, EMPTY, 0)


@inline
def touches(adjacency: Adjacency, a: int, b: int) -> bool:
    table = table_of(adjacency, a)
    return entry(adjacency, table, _find(adjacency, table, b))[0] == b


@inline
def prefetch_slot(adjacency: Adjacency, slot: int) -> None:
    prefetch(adjacency.tables, 3 * as_int64(slot))


@inline
def prefetch_table(adjacency: Adjacency, slot: int) -> None:
    """Its first few cache lines, which are all of most tables."""
    start, capacity = table_of(adjacency, as_int64(slot))
    for place in range(0, min(capacity, 32) + 1, 8):
        prefetch(adjacency.cells, start + place)


@inline
def _capacity_for(degree: int) -> int:
    capacity: int = as_int64(1)
    while capacity <= degree + degree // 2:
        capacity *= 2
    return capacity


@inline
def _new_table(adjacency: Adjacency, slot: int, capacity: int) -> Table:
    table = adjacency.used[0], capacity
    adjacency.tables[slot, _START], adjacency.tables[slot, _CAPACITY] = table
    adjacency.used[0] += capacity
    for place in range(capacity):
        _write(adjacency, table, place, EMPTY, 0)
    return table


@lean_kernel
def _fill(adjacency: Adjacency, edges: Array) -> None:
    tables = adjacency.tables
    for edge in range(len(edges)):
        for end in range(2):
            tables[edges[edge, end], _DEGREE] += 1
    for slot in range(len(tables)):
        _new_table(adjacency, slot, _capacity_for(tables[slot, _DEGREE]))
    for edge in range(len(edges)):
        far, near = min(edge + 16, len(edges) - 1), min(edge + 8, len(edges) - 1)
        for end in range(2):
            prefetch_slot(adjacency, edges[far, end])
            soon = table_of(adjacency, as_int64(edges[near, end]))
            prefetch(adjacency.cells, soon[0] + _home(soon, as_int64(edges[near, 1 - end])))
            table = table_of(adjacency, as_int64(edges[edge, end]))
            _put(adjacency, table, as_int64(edges[edge, 1 - end]), edge)


@lean_kernel
def _slide_down(adjacency: Adjacency, slots: Array) -> None:
    end = 0
    for slot in slots:
        start, capacity = table_of(adjacency, slot)
        for place in range(capacity):
            adjacency.cells[end + place] = adjacency.cells[start + place]
        adjacency.tables[slot, _START], end = end, end + capacity
    adjacency.used[0] = end


@inline
def _fitted_table(adjacency: Adjacency, slot: int, degree: int) -> Table:
    """The slot's table, moved if it is too small for that many entries or far too large."""
    old, capacity = table_of(adjacency, slot), _capacity_for(min(degree, len(adjacency.tables)))
    if capacity <= old[1] <= 2 * capacity:
        return old
    table = _new_table(adjacency, slot, capacity)
    for place in range(old[1]):
        neighbour, edge = entry(adjacency, old, place)
        if neighbour != EMPTY:
            _put(adjacency, table, neighbour, edge)
    return table


@routine
def contract(adjacency: Adjacency, a: int, b: int) -> tuple[int, int, int]:
    """Join two slots. Gives the one that stays, the one that goes, and the length of `moved`.

    Where both had an edge to a neighbour, the one with the lower number stays.
    """
    tables, moved = adjacency.tables, adjacency.moved
    kept, gone = (a, b) if tables[a, _CAPACITY] >= tables[b, _CAPACITY] else (b, a)
    emptied, count = table_of(adjacency, gone), 0
    for place in range(emptied[1]):  # with no branch, as the empty places follow no pattern
        neighbour, edge = entry(adjacency, emptied, place)
        moved[count, NEIGHBOUR], moved[count, GONE_EDGE] = neighbour, edge
        prefetch_slot(adjacency, neighbour)
        count += (neighbour != EMPTY) & (neighbour != kept)
    for i in range(count):
        theirs = table_of(adjacency, moved[i, NEIGHBOUR])
        prefetch(adjacency.cells, theirs[0] + _home(theirs, gone))
        prefetch(adjacency.cells, theirs[0] + _home(theirs, kept))
    _remove(adjacency, table_of(adjacency, kept), gone)
    degree = tables[kept, _DEGREE] - (tables[gone, _DEGREE] - count)
    ours = _fitted_table(adjacency, kept, degree + count)
    for i in range(count):
        neighbour, edge = moved[i, NEIGHBOUR], moved[i, GONE_EDGE]
        place, theirs = _find(adjacency, ours, neighbour), table_of(adjacency, neighbour)
        found, twin = entry(adjacency, ours, place)
        if found == EMPTY:
            moved[i, KEPT_EDGE], degree = EMPTY, degree + 1
        else:
            moved[i, KEPT_EDGE], edge = twin, min(edge, twin)
            tables[neighbour, _DEGREE] -= 1
        _write(adjacency, ours, place, neighbour, edge)
        _remove(adjacency, theirs, gone)
        _put(adjacency, theirs, kept, edge)
    tables[kept, _DEGREE], tables[gone, _CAPACITY] = degree, 0
    return kept, gone, count
