"""Lists of pairs: a row for each two items whose distance is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo.tables.coded import coded, in_order, near_twins
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.table import Table
from agglo.tables.values import numbers_of
from agglo.tables.wording import clipped, counted, listed, quoted
from agglo_kernels.errors import InputError
from agglo_kernels.prepare.distance_matrix import Rounding
from agglo_kernels.runtime.arrays import Array, Floats, Ints


@dataclass
class Pairs:
    count: int
    """How many items there are."""
    first: NDArray[Any]
    second: NDArray[Any]
    values: Floats
    where: Callable[[int], str]
    """The place in the file of a pair, and its items."""


def items_of(grid: Grid, columns: Sequence[Column]) -> tuple[list[str], list[NDArray[np.int32]]]:
    """The names in these columns, sorted, and each column's cells as places among them."""
    names, ends = in_order(*map(coded, columns))
    for column, items in zip(columns, ends, strict=True):
        if items.min() < 0:
            raise InputError(f"{grid.where(int(items.argmin()), column)} is empty: name an item")
    return names, ends


def pair_table(grid: Grid, hints: Hints, drop_gaps: bool, symmetrize: bool) -> Table:
    """The grid has three columns: two of items, and one of distances."""
    *sides, distances = grid.columns
    names, (first, second) = items_of(grid, sides)
    values, lines = numbers_of(grid, [distances], hints)[0][:, 0], grid.lines

    def where(pair: int) -> str:
        items = f"{quoted(names[first[pair]])} with {quoted(names[second[pair]])}"
        return f"{grid.line_noun} {lines[pair]} ({items})"

    noun = "similarities" if hints.similarity else "distances"
    named_by = listed([column.name for column in sides])
    notes = [f"Items are named by {named_by}, and {noun} are {clipped(distances.name)}."]
    notes += grid.notes + near_twins(names)
    if (gaps := np.isnan(values)).any():
        if not drop_gaps:
            raise InputError(
                f"{where(int(gaps.argmax()))} has a missing value: "
                "--missing drop-rows takes such pairs as not listed"
            )
        first, second, values, lines = first[~gaps], second[~gaps], values[~gaps], lines[~gaps]
        notes.append(f"Dropped {counted(int(gaps.sum()), 'pair')} with missing values.")
    pairs = Pairs(len(names), first, second, values, where)
    matrix = pair_matrix(pairs, hints.similarity, symmetrize, notes)
    return Table(matrix, names, [], notes=notes)


def pair_matrix(pairs: Pairs, similarity: bool, symmetrize: bool, notes: list[str]) -> Array:
    """Dense if every pair is listed; otherwise sparse, with each pair once, above the diagonal.

    Similarities get a whole diagonal, which says what the greatest similarity is.
    """
    if (faults := ~np.isfinite(pairs.values)).any():
        pair = int(faults.argmax())
        raise InputError(f"{pairs.where(pair)} is {pairs.values[pair]}, not a finite number")
    count, rounding = pairs.count, Rounding.of(pairs.values)
    own = pairs.first == pairs.second
    top = _checked_diagonal(pairs, np.flatnonzero(own), similarity, rounding)
    keys = np.minimum(pairs.first, pairs.second).astype(np.int64)
    keys *= count
    keys += np.maximum(pairs.first, pairs.second)
    keys[own] = -1
    order = keys.argsort()[int(own.sum()) :]
    keys, values = keys[order], pairs.values[order]
    if (repeats := keys[1:] == keys[:-1]).any():
        starts = np.flatnonzero(np.concatenate([[True], ~repeats]))
        keys = keys[starts]
        values = _one_each(pairs, order, values, starts, None if symmetrize else rounding)
    del order
    if not similarity:
        np.maximum(values, 0, out=values)  # what is still negative is rounding
    every = count * (count - 1) // 2
    if len(keys) == every:
        return _square(values, count, top) if similarity else values
    notes.append(f"{len(keys):,} of the {every:,} pairs are listed.")
    if similarity:
        diagonal = np.arange(count) * (count + 1)
        places = keys.searchsorted(diagonal)
        keys, values = np.insert(keys, places, diagonal), np.insert(values, places, top)
    return _sparse(keys, values, count)


def _checked_diagonal(pairs: Pairs, own: Ints, similarity: bool, rounding: Rounding) -> float:
    """The value of an item with itself, which no other pair may pass."""
    values = pairs.values
    top = float(np.median(values[own])) if similarity and len(own) else float(similarity)
    if (off := np.abs(values[own] - top) > rounding.near_zero).any():
        pair = int(own[off.argmax()])
        rule = "an item is at distance 0 from itself: if larger means closer, use --similarity"
        if similarity:
            rule = f"every item must be equally similar to itself, and others have {top:g}"
        raise InputError(f"{pairs.where(pair)} is {values[pair]:g}, but {rule}")
    beyond = values > top + rounding.near_zero if similarity else values < -rounding.near_zero
    if beyond.any():
        pair = int(beyond.argmax())
        rule = "a distance cannot be negative: if larger means closer, use --similarity"
        if similarity:
            rule = f"the greatest similarity is {top:g}"
            rule += ": for percentages, add a line that pairs an item with itself at 100" * (
                not len(own)
            )
        raise InputError(f"{pairs.where(pair)} is {values[pair]:g}, but {rule}")
    return top


def _one_each(
    pairs: Pairs, order: Ints, values: Floats, starts: Ints, rounding: Rounding | None
) -> Floats:
    """The mean of each run of values. With `rounding`, they may differ by no more than that."""
    least: Floats = np.minimum.reduceat(values, starts)
    greatest = np.maximum.reduceat(values, starts)
    if not len(uneven := np.flatnonzero(least < greatest)):
        return least
    sizes = np.diff(starts, append=len(values))
    if rounding and (differ := rounding.differ(least[uneven], greatest[uneven])).any():
        run = uneven[differ.argmax()]
        rows = order[starts[run] :][: sizes[run]]
        one, other = sorted(rows[[pairs.values[rows].argmin(), pairs.values[rows].argmax()]])
        raise InputError(
            f"{pairs.where(one)} is {pairs.values[one]:.9g} but {pairs.where(other)} is "
            f"{pairs.values[other]:.9g}: --symmetrize takes the mean of a pair's values"
        )
    least[uneven] = np.add.reduceat(values, starts)[uneven] / sizes[uneven]
    return least


def _square(condensed: Floats, count: int, diagonal: float) -> Floats:
    square = np.full((count, count), diagonal)
    upper = ~np.tri(count, dtype=np.bool_)
    square[upper] = square.T[upper] = condensed
    return square


def _sparse(keys: Ints, values: Floats, count: int) -> Array:
    from scipy.sparse import csr_array

    starts = keys.searchsorted(np.arange(count + 1) * count)
    index = np.int32 if len(keys) < 2**31 else np.int64
    return csr_array((values, (keys % count).astype(index), starts.astype(index)), (count, count))
