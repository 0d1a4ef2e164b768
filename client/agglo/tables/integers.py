"""Whole numbers from 2^53 up, such as nanosecond timestamps, which float64 rounds.

A reader keeps the text of such a column, and the digits that were rounded off come from that.
"""

import re
from collections.abc import Sequence

import numpy as np

from agglo.tables.cells import plain_number
from agglo.tables.grid import Column
from agglo.whole_numbers import EXACT_UP_TO
from agglo_kernels.runtime.arrays import Floats

_WHOLE = re.compile(r"([-+]?\d+)(?:\.0*)?(?:e0)?").fullmatch


def large_columns(values: Floats) -> list[int]:
    """The places of the columns in which a whole number may have been rounded."""
    if np.vdot(values, values) < float(EXACT_UP_TO**2):  # one quick pass clears most tables
        return []
    peaks = np.fmax(np.fmax.reduce(values), -np.fmin.reduce(values))
    return list(np.flatnonzero(peaks >= EXACT_UP_TO))


def remainders_in_text(values: Floats, columns: Sequence[Column], mark: str) -> Floats | None:
    """What each of `values` lacks of the whole number in its cell; None if none lacks anything."""
    if all(column.text is None for column in columns) or not (large := large_columns(values)):
        return None
    remainders = np.zeros(values.shape)
    for place in large:
        if (text := columns[place].text) is None:
            continue
        for row, value in enumerate(values[:, place].tolist()):
            is_large = EXACT_UP_TO <= abs(value) < np.inf
            if is_large and (whole := _WHOLE(plain_number(text[row], mark) or "")):
                remainders[row, place] = int(whole[1]) - int(value)
    return remainders if remainders.any() else None
