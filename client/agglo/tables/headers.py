"""Whether a first row of numbers is a header: years, wavelengths, or a count of the columns."""

import re
from itertools import pairwise

from agglo.tables.cells import Kind, kind, number
from agglo_kernels.errors import InputError

_LABEL = re.compile(
    r"(.*[ _.])?(id|name|label|sample|gene|country|index)s?|row|state|city|region|item|product",
    re.IGNORECASE,
).fullmatch


def is_label(cell: str) -> bool:
    """Whether it is a usual heading for row names."""
    return bool(_LABEL(cell))


def numbers_are_header(
    line: int, row: list[str], below: list[list[str]], numeric: list[int], distances: bool
) -> bool:
    if not below:
        return False
    if len(row) == len(below[0]) - 1 and 0 not in numeric and kind(row[0]) is Kind.NUMBER:
        return True  # R's header, one cell short
    first_column = [cells[0] for cells in below]
    if len(below) > 1 and len(row) == len(below[0]) - 1 and row[: len(below)] == first_column:
        return True  # a matrix with the same numeric ids along both sides
    if len(row) < len(below[0]):
        return False
    if len(below) > 1 and kind(row[0]) is Kind.WORD and row[1:][: len(below)] == first_column:
        return True
    names_below = all(first_column) and len(set(first_column)) == len(below)
    places = [j for j in numeric if kind(row[j]) is Kind.NUMBER]
    values, others = _values(row, places), [_values(cells, places) for cells in below]
    if is_label(row[0]) and not is_label(first_column[0]):
        return True
    if not row[0] and names_below:
        square = first_column == row[1:]
        if (
            0 not in numeric
            or square
            or (_steps(values) == {1} and all(map(str.isdigit, first_column)))
        ):
            return True
    if len(values) > 1 and values[0] == others[0][1] == 0:
        above, under = values[1], others[0][0]
        if above == under or (0 in (above, under) and (distances or not any(values[:2]))):
            return False  # the corner of a distance matrix, or of one of its triangles
    if distances:
        return others[0][:1] == [0]
    years = years_above_data(row, below, numeric)
    in_range = any(1000 < value < 3000 for other in others for value in other)
    if years and (not in_range or _steps(values) in ({1}, {-1})):
        return True
    integers = bool(values) and all(row[j].isdigit() for j in places)
    with_fractions = sum(any(value % 1 > 0 for value in other) for other in others)
    unlike = integers and 2 * with_fractions > len(others)
    counts = _steps(values) == {1} and (len(values) == 2 or len(_steps(others[0])) > 1)
    has_words = any(kind(row[j]) is Kind.WORD for j in numeric)
    if counts and len(values) > 2 and (has_words or (values[0] in (0, 1) and len(values) > 4)):
        return True
    if len(below) < 4 and not years:
        return False
    if counts and values[0] == 0 and unlike and (len(values) > 2 or with_fractions == len(others)):
        return True
    alone = _rises(values) and 2 * sum(map(_rises, others)) < len(others)
    suspect = (
        years
        or (counts and len(values) > 2 and (unlike or values[0] in (0, 1)) and len(below) >= 8)
        or (alone and len(values) >= 7)
        or (unlike and with_fractions == len(others) and _rises(values) and len(values) > 2)
        or (_rises(values) and len(values) > 2 and _stands_apart(values, others))
    )
    if suspect:
        raise InputError(
            f"line {line} ({', '.join(row[j] for j in places[:3]):.60}, ...) could be a header "
            "or data: say which, with --header-rows 1 or --header-rows 0"
        )
    return False


def years_above_data(row: list[str], below: list[list[str]], numeric: list[int]) -> bool:
    places = [j for j in numeric if j < len(row) and kind(row[j]) is Kind.NUMBER]

    def are_years(cells: list[str]) -> bool:
        return all(re.fullmatch(r"(1[89]|20)\d\d(\.0)?", cells[j]) for j in places)

    if not places or not below or not are_years(row) or any(map(are_years, below[:3])):
        return False
    years = _values(row, places)
    if len(years) == 1:
        return len(numeric) > 1 and all(kind(row[j]) is not Kind.MISSING for j in numeric)
    return _rises(years) or _rises(years[::-1])


def _values(cells: list[str], places: list[int]) -> list[float]:
    readings = ((number(cells[j], "."), number(cells[j], ",")) for j in places)
    return [next((v for v in pair if v is not None), float("nan")) for pair in readings]


def _steps(values: list[float]) -> set[float]:
    return {b - a for a, b in pairwise(values)}


def _rises(values: list[float]) -> bool:
    return len(values) > 1 and all(a < b for a, b in pairwise(values))


def _stands_apart(values: list[float], others: list[list[float]]) -> bool:
    """Whether evenly spaced values all lie well outside the range of their columns."""
    columns = ([v for v in column if v == v] or [0.0] for column in zip(*others, strict=True))
    ranges = ((min(column), max(column)) for column in columns)
    return len({round(step, 9) for step in _steps(values)}) == 1 and all(
        not 2 * low - high <= value <= 2 * high - low
        for value, (low, high) in zip(values, ranges, strict=True)
    )
