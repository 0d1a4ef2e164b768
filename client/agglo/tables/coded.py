"""Columns in which few texts repeat many times: categories, and the items of a list of pairs."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo.tables.grid import Column
from agglo.tables.wording import quoted

_WHOLE_FLOAT = re.compile(r"\d{1,15}\.0+|\d\.\d+e\+(0\d|1[0-4])").fullmatch
_SPACES = str.maketrans("\xa0\u2009\u202f", "   ")
_MOST_COMPARED = 100_000


@dataclass
class Coded:
    """Stands in for an array of texts, at four bytes a row."""

    codes: NDArray[np.int32]
    texts: Sequence[str]

    def __getitem__(self, rows: Any) -> "Coded":
        return Coded(self.codes[rows], self.texts)

    def __iter__(self) -> Iterator[str]:
        return (self.texts[code] for code in self.codes)

    def tolist(self) -> list[str]:
        return list(self)


def coded(column: Column) -> Coded:
    """Its texts are in their `plain` spelling, so some may be equal."""
    if isinstance(column.text, Coded):
        codes, texts = column.text.codes, column.text.texts
    elif column.text is None:
        assert column.numbers is not None
        numbers, places = np.unique(column.numbers, return_inverse=True)
        codes, texts = places.astype(np.int32), Column("", 0, numbers=numbers).cells()
    else:
        seen: dict[str, int] = {}
        codes = np.fromiter((seen.setdefault(cell, len(seen)) for cell in column.text), np.int32)
        texts = list(seen)
    joined = "".join(texts)
    return Coded(codes, texts if joined.isascii() and "." not in joined else [*map(plain, texts)])


def plain(text: str) -> str:
    """One spelling for texts that mean the same.

    Accents may be separate characters, spaces unbreakable, and 7 written 7.0 or 7.000e+00.
    """
    if not text.isascii():
        return unicodedata.normalize("NFC", text).translate(_SPACES)
    return str(int(float(text))) if _WHOLE_FLOAT(text) and float(text).is_integer() else text


def near_twins(texts: Sequence[str]) -> list[str]:
    """A note if two of these different texts may be one, typed in two ways."""
    seen: dict[str, str] = {}
    for text in texts[:_MOST_COMPARED]:
        key = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")
        if (other := seen.setdefault(key, text)) != text:
            return [f"{quoted(other)} and {quoted(text)} count as different."]
    return []


def in_order(*columns: Coded) -> tuple[list[str], list[NDArray[np.int32]]]:
    """The different texts, and each column's cells as places among them; -1 for an empty cell.

    The texts are sorted, so that the order of a file's rows does not matter.
    """
    seen = {"": -1}
    found = [[seen.setdefault(text, len(seen) - 1) for text in c.texts] for c in columns]
    texts = list(seen)[1:]
    width = max(map(len, texts), default=0) if "".join(texts).isdigit() else 0
    keys = [text.rjust(width) for text in texts] if 0 < width < 40 else texts  # 9 before 10
    order = sorted(range(len(texts)), key=keys.__getitem__)
    places = np.full(len(texts) + 1, -1, np.int32)
    places[order] = np.arange(len(texts))
    cells = [places[codes][column.codes] for codes, column in zip(found, columns, strict=True)]
    return [texts[place] for place in order], cells
