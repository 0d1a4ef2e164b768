"""Columns that hold a whole vector in each cell, such as embeddings."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from agglo.tables.cells import EMBEDDING
from agglo.tables.grid import Column, Grid, Hints
from agglo_kernels.runtime.arrays import Floats
from agglo_kernels.runtime.memory import require_memory

_HEADING = re.compile(r"((?:.*[ _.])?(?:emb|embed|embedding|vec|vector)s?)[ _.\[]?(\d*)]?", re.I)
_FEWEST_NUMBERED = 8


def vector_columns(column: Column, block: Floats, present: NDArray[np.bool_]) -> list[Column]:
    """A column for each place in the vectors. `block` holds those of the `present` rows."""
    if not present.all():
        require_memory(8 * len(present) * block.shape[1], "the table")
        block, known = np.full((len(present), block.shape[1]), np.nan), block
        block[present] = known
    return [
        Column(f"{column.name}[{place}]", column.place + place, None, numbers, vector=column.name)
        for place, numbers in enumerate(block.T)
    ]


def find_vectors(grid: Grid, hints: Hints) -> None:
    """Split lists that are written as text, and group columns such as emb_0, emb_1 and so on."""
    grid.columns = [part for column in grid.columns for part in _split(column, hints)]
    found = {c: _HEADING.fullmatch(c.heading) for c in grid.columns if c.heading and not c.vector}
    stems = {column: match[1] for column, match in found.items() if match and match[2]}
    counts = Counter(stems.values())
    for column, stem in stems.items():
        if counts[stem] >= _FEWEST_NUMBERED:
            column.vector = stem


def _split(column: Column, hints: Hints) -> list[Column]:
    if column.numbers is not None:
        return [column]
    first = next((cell for cell in column.text if cell.lower() not in hints.missing), "")
    is_named = first.startswith("[") and _HEADING.fullmatch(column.heading)
    if not is_named and not EMBEDDING(first):
        return [column]
    cells = column.cells()
    present = np.array([cell.lower() not in hints.missing and cell != "[]" for cell in cells])
    lists = (cells[row].strip("[]").replace(",", " ").split() for row in np.flatnonzero(present))
    try:
        block = np.stack([np.array(numbers, np.float64) for numbers in lists])
    except ValueError:
        column.left_out = "not equally long lists of numbers"
        column.vector = column.name if is_named else None  # the numbers beside it are no stand-in
        return [column]
    return vector_columns(column, block, present)
