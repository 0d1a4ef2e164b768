"""What each column is for: a feature, the rows' names, the weights, or nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from agglo.tables.categories import DATE, MOSTLY_DISTINCT, looks_like_category
from agglo.tables.cells import is_boolean, mostly_numbers
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.ids import id_evidence, is_class_label
from agglo.tables.selection import find, find_all
from agglo.tables.wording import clipped, listed
from agglo_kernels.errors import InputError


class Choices(NamedTuple):
    """What the caller says that the columns are for."""

    columns: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    id: str | Literal[False] | None
    weights: str | None
    categorical: bool | str | Sequence[str] | None

    @property
    def named_categories(self) -> str | Sequence[str] | None:
        return None if isinstance(self.categorical, bool) else self.categorical

    def given(self) -> dict[str, object]:
        """By the names of their options."""
        named = self._replace(categorical=self.named_categories)._asdict()
        return {name: value or None for name, value in named.items()} | {"no_id": self.id is False}


class Roles(NamedTuple):
    features: list[Column]
    id: Column | None
    weights: Column | None
    notes: list[str]
    filled: list[Column]
    """The columns that hold text or numbers, whatever the options chose."""
    names_or_ids: list[Column]
    """Those of them that hold text, ids, dates or row numbers."""
    categories: set[Column]
    """The features that hold categories."""
    unused_categories: list[Column]
    """Columns that were left out, but look like categories."""


def assign_roles(grid: Grid, hints: Hints, choices: Choices) -> Roles:
    columns, exclude, id, weights, _ = choices
    everything = grid.columns
    names = [column.name for column in everything]
    chosen = _selected(columns, everything, "--columns")
    excluded = set(_selected(exclude, everything, "--exclude"))
    id_column = everything[find(id, names, "--id")] if id else None
    weight_column = everything[find(weights, names, "--weights")] if weights else None
    named = _selected(choices.named_categories, everything, "--categorical")
    if clash := [c.name for c in named if c in excluded or c is weight_column]:
        raise InputError(f"--categorical names {listed(clash)}, which another option sets aside")
    settled = {*chosen, *excluded, *named, id_column, weight_column}

    reasons = _contents(grid, hints, lone_is_data=not (chosen or hints.categorical))
    filled = [c for c in everything if not (c.left_out or reasons.get(c) == "empty")]
    names_or_ids = [c for c in filled if c in reasons]
    if not hints.distances:
        reasons = _not_measurements(everything, excluded | {id_column}, hints) | reasons
    if id is None:
        id_column = _naming_column([c for c in names_or_ids if c not in settled], reasons)

    texts = [c for c in filled if reasons.get(c) == "text"]
    others = [] if chosen or hints.distances else [c for c in texts if c not in settled]
    offered = [c for c in others if c is not id_column and looks_like_category(c, hints)]
    wanted = {c for c in filled if c not in reasons and c is not id_column}
    wanted.update(named, offered if hints.categorical else ())
    features = chosen + named if chosen else [c for c in everything if c in wanted]
    features = [c for c in dict.fromkeys(features) if c not in excluded and c is not weight_column]
    categories = set(named)
    if hints.categorical:
        booleans = (
            c for c in filled if c.text is not None and is_boolean(c.cells(), hints.missing)
        )
        categories |= {*texts, *booleans}.intersection(features)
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
        advice = "choose features with --columns, or check --delimiter"
        advice += "; --metric gower clusters by categories" * bool(offered)
        left = f": left out {account}" * bool(account)
        raise InputError(f"no column is left to cluster{left}; {advice}")
    notes = [f"Rows are named by {listed([id_column.name])}."] if id_column else []
    notes += [f"Weights are {listed([weight_column.name])}."] if weight_column else []
    if categories:
        notes.append(f"Categories: {listed([c.name for c in features if c in categories], 8)}.")
    notes += [f"Left out: {account}."] if account else []
    unused = [c for c in offered if not hints.categorical and len(set(c.cells())) > 1]
    return Roles(
        features, id_column, weight_column, notes, filled, names_or_ids, categories, unused
    )


def _contents(grid: Grid, hints: Hints, lone_is_data: bool) -> dict[Column, str]:
    """What each column holds, if not measurements. A lone column of numbers may be the data."""
    reasons = {c: "empty" for c in grid.columns if not grid.only_features and _is_empty(c, hints)}
    reasons |= {c: c.left_out for c in grid.columns if c.left_out and c not in reasons}
    filled = [c for c in grid.columns if c not in reasons]
    numeric = [
        c for c in filled if c.numbers is not None or mostly_numbers(c.cells(), hints.missing)
    ]
    reasons |= dict.fromkeys(set(filled) - set(numeric), "text")
    if hints.distances and len(numeric) >= len(grid.lines):
        if len(numeric) == len(grid.lines) + 1:
            reasons[numeric[0]] = "id"
    elif not grid.only_features and not _has_zero_diagonal(numeric, len(grid.lines)):
        ids = {c: why for c in numeric if not c.vector and (why := id_evidence(c, c is filled[0]))}
        if lone_is_data and len(ids) == len(numeric):
            ids = {c: why for c, why in ids.items() if c.heading and why == "id"}
        reasons |= ids
    return reasons


def _selected(
    wanted: str | Sequence[str] | None, columns: list[Column], option: str
) -> list[Column]:
    """The columns that an option names. The name of a vector stands for all its parts."""
    named = [(column.name, column) for column in columns]
    named += [(column.vector, column) for column in columns if column.vector]
    places = find_all(wanted, [name for name, _ in named], option) if wanted else []
    return list(dict.fromkeys(named[place][1] for place in places))


def _not_measurements(
    columns: list[Column], set_aside: set[Column | None], hints: Hints
) -> dict[Column, str]:
    """Class labels, the counts in agglo's own summaries, and whatever stands beside a vector."""
    reasons = {c: "class label" for c in columns if c.heading and is_class_label(c, hints.missing)}
    if [column.heading for column in columns[:3]] == ["cluster", "size", "typical"]:
        reasons |= dict.fromkeys(columns[1:3], "about the cluster")
    if vector := next((c.vector for c in columns if c.vector and c not in set_aside), None):
        return {c: f"beside {clipped(vector)}" for c in columns if not c.vector} | reasons
    return reasons


def _has_zero_diagonal(numeric: list[Column], rows: int) -> bool:
    """A column of a distance matrix can count up like row numbers, and must not be left out."""
    if len(numeric) != rows or rows < 2:
        return False
    diagonal = (column.cell(j) for j, column in enumerate(numeric[:10]))
    return not any(cell.strip("0.,") for cell in diagonal)


def _is_empty(column: Column, hints: Hints) -> bool:
    if column.numbers is None:
        return all(cell.lower() in hints.missing for cell in column.text)
    if hints.distances:  # see square.keep_empty_columns
        return False
    return bool(np.isnan(column.numbers[0]) and np.isnan(column.numbers).all())


def _naming_column(candidates: list[Column], reasons: dict[Column, str]) -> Column | None:
    """The leftmost column of ids or text that tells rows apart; then dates or row numbers."""
    best, best_merit = None, (False, False, False)
    for column in candidates:
        why = reasons[column]
        cells = column.cells(slice(5000))
        share = len(set(cells) - {""}) / len(cells)
        telling = why in ("id", "text") and not DATE(cells[0])
        merit = (column.names_rows, share == 1, telling)
        tells_apart = share > (MOSTLY_DISTINCT if why == "text" else 0.5)
        if tells_apart and (best is None or merit > best_merit):
            best, best_merit = column, merit
    return best
