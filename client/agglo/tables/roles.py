"""What each column is for: a feature, the rows' names, the weights, or nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from agglo.tables.cells import mostly_numbers
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.ids import id_evidence
from agglo.tables.selection import find, find_all
from agglo.tables.wording import listed
from agglo_kernels.errors import InputError

_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}\b|\w{3,9} \d\d?, \d{4}").match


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
    elif not grid.only_features and not _looks_like_distances(numeric, len(grid.lines)):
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
    if id_column and not features:
        left_out["id"].append(id_column.name)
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


def _looks_like_distances(numeric: list[Column], rows: int) -> bool:
    """The distances from the first of several evenly spaced points count up like row numbers."""
    if len(numeric) != rows or rows < 2:
        return False
    (a, b), (c, d) = (column.cells(slice(2)) for column in numeric[:2])
    return b == c and a == d and not a.strip("0.")


def _is_empty(column: Column, hints: Hints) -> bool:
    if column.numbers is not None:
        return bool(np.isnan(column.numbers[0]) and np.isnan(column.numbers).all())
    return all(cell.lower() in hints.missing for cell in column.text)


def _naming_column(candidates: list[Column], reasons: dict[Column, str]) -> Column | None:
    """The leftmost column of ids or text that tells rows apart; then dates or row numbers."""
    best, best_merit = None, (False, False, False)
    for column in candidates:
        if (why := reasons.get(column)) is None:
            continue
        cells = column.cells(slice(5000))
        share = len(set(cells) - {""}) / len(cells)
        telling = why in ("id", "text") and not _DATE(cells[0])
        merit = (column.names_rows, share == 1, telling)
        if share > (0.8 if why == "text" else 0.5) and (best is None or merit > best_merit):
            best, best_merit = column, merit
    return best
