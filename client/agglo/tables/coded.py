"""Columns in which few texts repeat many times: categories, and the items of a list of pairs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agglo.tables.grid import Column

_WHOLE_FLOAT = re.compile(r"\d{1,15}\.0+|\d\.\d+e\+(0\d|1[0-4])").fullmatch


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
    """A whole number is one text, whether written 7, 7.0 or, by NumPy, 7.000e+00."""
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
    return Coded(codes, [_undotted(text) if "." in text else text for text in texts])


def _undotted(text: str) -> str:
    return str(int(float(text))) if _WHOLE_FLOAT(text) and float(text).is_integer() else text


def in_order(texts: Iterable[str]) -> list[str]:
    """The different texts, sorted so that the order of a file's rows does not matter."""
    ordered = sorted(set(texts))
    if all(map(str.isdigit, ordered)):
        ordered.sort(key=len)  # 9 before 10
    return ordered
