"""Columns of categories, which the gower metric compares as equal or not."""

import re

import numpy as np

from agglo.tables.cells import is_boolean
from agglo.tables.coded import Coded, coded, in_order
from agglo.tables.grid import Column, Hints
from agglo.tables.ids import heading_says_names
from agglo_kernels.runtime.arrays import Floats

DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}\b|\w{3,9} \d\d?, \d{4}").match
MOSTLY_DISTINCT = 0.8
"""Text names the rows when more than this share of its cells differ."""


def looks_like_category(column: Column, hints: Hints) -> bool:
    """Whether a column of text holds neither names nor dates."""
    if heading_says_names(column.heading) or column.names_rows:
        return False
    cells = column.cells()
    if gaps := {text for text in set(cells) if text.lower() in hints.no_category}:
        cells = [cell for cell in cells if cell not in gaps]
    return len(set(cells)) <= MOSTLY_DISTINCT * len(cells) and not DATE(cells[0])


def category_codes(column: Column, hints: Hints) -> tuple[Floats, list[str]]:
    """Each row's code from 0, or NaN for a gap, and the text that each code stands for."""
    found = coded(column)
    texts, gaps = found.texts, hints.no_category
    if is_boolean(texts, hints.missing):
        texts, gaps = [text.lower() for text in texts], hints.missing
    texts = ["" if text.lower() in gaps else text for text in texts]
    names, (codes,) = in_order(Coded(found.codes, texts))
    return np.where(codes < 0, np.nan, codes), names
