"""Which rows and columns of a list of pairs hold its items and their distances."""

import re
from collections.abc import Sequence

from agglo.tables.cells import Kind, kind
from agglo.tables.grid import Column
from agglo.tables.selection import find_all
from agglo.tables.wording import listed
from agglo_kernels.errors import InputError

DISTANCE = re.compile(r"d|dij|(.*[ _.])?dist(ance)?s?([ _.(].*)?|dissimilarity", re.I).fullmatch
SIMILARITY = re.compile(
    r"(.*[ _.%-])?(dst|pi_hat|kinship|r2|pident|identity|ani|sim|similarity|corr(elation)?)", re.I
).fullmatch
_FRACTION = re.compile(r"[-+]?0?[.,]\d*[1-9]\d*|\d+[.,]\d*[1-9]\d*e-\d+").fullmatch


def is_pair(cells: list[str], missing: frozenset[str]) -> bool:
    """Whether a row has a distance, or a gap in its place."""
    is_gap = len(cells) > 2 and bool(cells[0]) and cells[2].lower() in missing
    return is_gap or any(kind(cell) is Kind.NUMBER for cell in cells)


def own_columns(columns: Sequence[Column], needed: int) -> list[Column]:
    """The columns, less empty margins and the unnamed row numbers that R and pandas add."""
    filled = [column for column in columns if column.heading or column.cell(0)]
    if len(named := [column for column in filled if column.heading]) >= needed:
        filled = named
    filled = filled if len(filled) >= needed else list(columns)
    return sorted(filled, key=lambda column: not column.names_rows)  # Parquet has its index last


def usual_columns(columns: Sequence[Column]) -> list[Column] | None:
    """The first three, with the distance last; None if headings or cells cast doubt on them."""
    own = own_columns(columns, 3)
    scores = [c for c in own if DISTANCE(c.heading)] or [c for c in own if SIMILARITY(c.heading)]
    if len(own) == 3 and len(scores) == 1:
        return sorted(own, key=lambda column: column in scores)
    if len(own) < 3 or (len(own) > 3 and own[2].heading and scores != own[2:3]):
        return None
    return None if any(_FRACTION(column.cell(0)) for column in own[:2]) else own[:3]


def pair_columns(wanted: bool | str | Sequence[str], columns: Sequence[Column]) -> list[Column]:
    """The columns of the two items and of their distance."""
    names = [column.name for column in columns]
    if len(columns) < 3:
        raise InputError(
            f"a list of pairs has three columns, two items and their distance, not {len(columns)}"
        )
    if isinstance(wanted, bool):
        chosen = usual_columns(columns) or []
    else:
        chosen = [columns[place] for place in find_all(wanted, names, "--pairs")]
    if len(chosen) != 3:
        raise InputError(
            "name the columns of the two items and of their distance, as in "
            f"--pairs A,B,DISTANCE; there are {listed(names, 16)}"
        )
    return chosen
