"""Finding the columns that a person names, whatever the case and spacing."""

import csv
import re
import unicodedata
from collections.abc import Sequence

from agglo.tables.wording import listed, quoted
from agglo_kernels.errors import InputError


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def matches(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of the best matches. "3" finds "column 3", the name of an unnamed column."""
    if wanted in names:
        return [place for place, name in enumerate(names) if name == wanted]
    folded = [_folded(name) for name in names]
    key = _folded(wanted)
    key = key if key in folded else f"column{key}"
    return [place for place, name in enumerate(folded) if name == key]


def find(wanted: str, names: Sequence[str], option: str, noun: str = "column") -> int:
    places = _found(wanted, names, option, noun)
    if len(places) > 1:
        raise InputError(f"{option}: {len(places)} {noun}s are called {quoted(wanted)}")
    return places[0]


def find_all(wanted: str | Sequence[str], names: Sequence[str], option: str) -> list[int]:
    """Each item is a name, or several joined by commas."""
    exact: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
    places: list[int] = []
    for item in map(str, [wanted] if isinstance(wanted, str) else wanted):
        if whole := exact.get(item) or matches(item, names):
            places += whole
            continue
        parts = next(csv.reader([" ".join(item.splitlines())], skipinitialspace=True), ())
        for part in [part for part in parts if part.strip()] or [item]:
            places += exact.get(part) or _found(part, names, option, "column")
    return list(dict.fromkeys(places))


def _found(wanted: str, names: Sequence[str], option: str, noun: str) -> list[int]:
    if places := matches(wanted, names):
        return places
    from difflib import get_close_matches

    by_key = {_folded(name): name for name in names}
    key = _folded(wanted)
    near = get_close_matches(key, by_key, 1) or [other for other in by_key if key in other]
    advice = (
        f"did you mean {quoted(by_key[near[0]])}?"
        if near
        else f"there are {listed(list(by_key.values()), 12)}"
    )
    raise InputError(f"{option}: no {noun} is called {quoted(wanted.strip())}; {advice}")
