"""What each column is for: a feature, the rows' names, the weights, or nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from agglo.tables.cells import mostly_numbers
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.selection import find, find_all
from agglo.tables.wording import listed
from agglo_kernels.errors import InputError

_WORDS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|#").findall
_ID_WORDS = {"id", "ids", "uuid", "identifier", "zip", "zipcode", "postcode", "phone", "timestamp"}
_ID_WORDS |= {"date", "fips", "isbn", "sku", "barcode", "rowid", "rownames"}
_WEAK_ID_WORDS = {"#", "no", "nr", "num", "number", "index", "idx", "row", "key", "code", "obs"}
_WEAK_ID_WORDS |= {"unnamed", "name", "sample", "subject", "patient", "case", "record", "serial"}
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*|-\d+").fullmatch
_WHOLE = re.compile(r"[0-9]{1,30}(\.0)?").fullmatch


class Roles(NamedTuple):
    features: list[Column]
    id: Column | None
    weights: Column | None
    notes: list[str]


def assign_roles(
    grid: Grid,
    hints: Hints,
    columns: str | Sequence[str] | None,
    exclude: str | Sequence[str] | None,
    id: str | Literal[False] | None,
    weights: str | None,
) -> Roles:
    everything = grid.columns
    names = [column.name for column in everything]
    chosen = [everything[place] for place in find_all(columns or (), names, "--columns")]
    excluded = {everything[place] for place in find_all(exclude or (), names, "--exclude")}
    id_column = everything[find(id, names, "--id")] if id else None
    weight_column = everything[find(weights, names, "--weights")] if weights else None
    settled = {*chosen, *excluded, id_column, weight_column}

    filled = [c for c in everything if grid.only_features or not _is_empty(c, hints)]
    reasons = dict.fromkeys(set(everything) - set(filled), "empty")
    numeric = [
        c for c in filled if c.numbers is not None or mostly_numbers(c.cells(), hints.missing)
    ]
    reasons |= dict.fromkeys(set(filled) - set(numeric), "text")
    if hints.distances:
        if len(numeric) == len(grid.lines) + 1:
            reasons[numeric[0]] = "id"
    elif not grid.only_features:
        ids = {c: why for c in numeric if (why := id_evidence(c, c is filled[0]))}
        if len(ids) < len(numeric) or chosen:  # a lone column of numbers is the data
            reasons |= ids
        else:
            reasons |= {c: why for c, why in ids.items() if c.heading and why == "id"}
    if id is None:
        id_column = _naming_column([c for c in filled if c not in settled], reasons)

    features = chosen or [c for c in numeric if c not in reasons and c is not id_column]
    features = [c for c in features if c not in excluded and c is not weight_column]
    used = {*features, id_column, weight_column}
    left_out = defaultdict(list)
    for column in everything:
        why = "excluded" if column in excluded else reasons.get(column, "not chosen")
        if column not in used and (column.heading or why != "empty"):
            left_out[why].append(column.name)
    account = "; ".join(f"{listed(names)} ({why})" for why, names in left_out.items())
    if not features:
        raise InputError(
            "no column is left to cluster" + f": left out {account}" * bool(account) + "; "
            "choose features with --columns, or check --delimiter"
        )
    notes = [f"Rows are named by {listed([id_column.name])}."] if id_column else []
    notes += [f"Weights are {listed([weight_column.name])}."] if weight_column else []
    notes += [f"Left out: {account}."] if account else []
    return Roles(features, id_column, weight_column, notes)


def id_evidence(column: Column, is_first: bool) -> str | None:
    """Why a column of numbers is no measurement, if it is none."""
    if column.names_rows:
        return "id"
    words = [word.lower() for word in _WORDS(column.heading)]
    cells = column.cells(slice(200))
    if any(map(_FRACTION, cells)):
        return None
    if words and {words[0], words[-1]} & _ID_WORDS:
        return "id"
    if not all(map(_WHOLE, cells)):
        return None
    values = [int(cell.removesuffix(".0")) for cell in cells]
    distinct = len(set(values)) == len(values)
    padded = any(len(cell) > 1 and cell[0] == "0" and cell[1] != "." for cell in cells)
    if padded and (len(cells[0]) > 2 or distinct) and len(set(map(len, cells))) == 1:
        return "id"
    if not distinct:
        return None
    hinted = words and (words[-1] in _WEAK_ID_WORDS or (words[-1].endswith("id") and is_first))
    if hinted and (is_first or len(words) == 1 or values == sorted(values)):
        return "id"
    counts = values == list(range(values[0], values[0] + len(values)))
    if counts and len(values) >= 5 and (is_first or values[0] <= 1):
        return "row number"
    shuffled = len(values) >= 10 and min(values) <= 1 and max(values) - min(values) < len(values)
    return "row number" if shuffled and is_first else None


def _is_empty(column: Column, hints: Hints) -> bool:
    if column.numbers is not None:
        return bool(np.isnan(column.numbers[0]) and np.isnan(column.numbers).all())
    return all(cell.lower() in hints.missing for cell in column.text)


def _naming_column(candidates: list[Column], reasons: dict[Column, str]) -> Column | None:
    """The leftmost column of ids or text that tells rows apart; failing that, row numbers."""
    best, best_merit = None, (False, False, False)
    for column in candidates:
        if (why := reasons.get(column)) is None:
            continue
        cells = column.cells(slice(5000))
        share = len(set(cells) - {""}) / len(cells)
        merit = (share == 1 or column.names_rows, why != "row number", share > 0.5)
        if merit[2] and merit > best_merit:
            best, best_merit = column, merit
    return best
