"""Recognising a file with a row for each pair of items, as BLAST, Mash and PLINK write.

Two columns must name items of one set. Routes between cities do too, so the more measurements a
file has, the more its headings or numbers must show that they compare the two items.
"""

import re
import shlex
from itertools import combinations

import numpy as np

from agglo.tables.cells import number
from agglo.tables.grid import Column, Grid
from agglo.tables.pair_columns import DISTANCE, SIMILARITY, usual_columns
from agglo.tables.roles import Roles
from agglo.tables.wording import quoted
from agglo_kernels.runtime.arrays import Floats

_SAMPLE = slice(5_000)
_MOST_COLUMNS = 30
_OTHER_SCORE = re.compile(
    r"(.*[ _.%-])?(ibs\d?|e[ _.-]?value|bit ?score|dissimilarity|jaccard|cosine|p[ _.-]?val(ue)?)",
    re.I,
).fullmatch
# These two match a pair of headings, joined by a line break.
_TWINS = re.compile(
    r"(.*)1(.*)\n\1[2]\2|(.*)a\n\3b|(.*)i\n\4j|(.+)x\n\5y|q(.+)\ns\6"
    r"|(query|ref).*\n(query|ref|subject|target).*"
).fullmatch
_ITEMS = re.compile(
    r"i\nj|from\nto|source\ntarget|.*(id|node|sample|item).?[1ai]\n.*(id|node|sample|item).?[2bj]"
).fullmatch


def pairs_lookalike(grid: Grid, roles: Roles) -> str | None:
    """The message for a list of pairs; None for any other table."""
    if len(roles.filled) > _MOST_COLUMNS:
        return None
    # From the right, since PLINK gives each person's family before the person.
    for first, second in reversed(list(combinations(roles.filled[:8], 2))):
        numbers = [c for c in roles.filled if c not in (first, second, *roles.names_or_ids)]
        if numbers and _holds_pairs(first, second, numbers, roles.names_or_ids):
            return (
                f"the file looks like a list of pairs ({quoted(first.name)} with "
                f"{quoted(second.name)}), each with a distance or score: to cluster the items, "
                f"use {_options(grid, first, second, numbers)}"
            )
    return None


def _options(grid: Grid, first: Column, second: Column, numbers: list[Column]) -> str:
    scores = [c for test in (DISTANCE, SIMILARITY) for c in numbers if test(c.heading)]
    columns = [first, second, (scores or numbers)[0]]
    options = "--pairs"
    if columns != usual_columns(grid.columns):
        options += " " + shlex.quote(",".join(c.heading or str(c.place + 1) for c in columns))
    if DISTANCE(columns[2].heading):
        return options
    if scores or _is_blast(numbers):
        return f"{options} --similarity"
    return f"{options} (and --similarity if larger means closer)"


def _holds_pairs(first: Column, second: Column, numbers: list[Column], names: list[Column]) -> bool:
    headings = f"{first.heading}\n{second.heading}".lower()
    has_header, are_names = bool(second.heading), first in names and second in names
    are_twins, are_items = bool(_TWINS(headings)), bool(_ITEMS(headings))
    is_triple = len(numbers) == 1 and second.place == 1 and (are_twins or not has_header)
    if not (are_names or are_items or is_triple):
        return False
    if are_names and not has_header and _is_blast(numbers):
        return True

    left, right = first.cells(_SAMPLE), second.cells(_SAMPLE)
    lefts, rights = set(left), set(right)
    if not are_names and not all(cell.isdecimal() for cell in lefts | rights):
        return False
    if left == right or 4 * len((lefts & rights) - {""}) < min(len(lefts), len(rights)):
        return False
    pairs = list(zip(left, right, strict=True))
    is_distinct = len(set(pairs)) >= 0.9 * len(pairs)
    if any(SIMILARITY(c.heading) or _OTHER_SCORE(c.heading) for c in numbers):
        return is_distinct or are_twins
    if not is_distinct:
        return False
    if len(numbers) <= 1 + are_twins and any(DISTANCE(column.heading) for column in numbers):
        return True

    # No heading says what the numbers are. An item's score against itself is always the same.
    scores = _numbers(numbers[0])
    own_scores = set(scores[[a == b for a, b in pairs]].tolist())
    if len(own_scores) > 1 or len(lefts | rights) < 3:
        return False
    repeats = max(len(lefts), len(rights)) < len(pairs)
    has_words = not left[0][:1].isdigit()
    if has_header:
        has_row_names = any(column.heading for column in names if column not in (first, second))
        named_alike = are_items or (are_names and (are_twins or (has_words and not has_row_names)))
        return len(numbers) == 1 and repeats and named_alike
    if not are_names:  # numeric ids must list each pair in one order, as a triangle does
        orders = {float(a) < float(b) for a, b in pairs if a != b}
        return repeats and len(orders) == 1 and len(pairs) >= len(lefts | rights) + 2
    if len(numbers) == 1:
        return repeats or has_words
    return own_scores in ({0}, {1}, {100}) or bool(((scores >= 0) & (scores <= 1)).all())


def _is_blast(numbers: list[Column]) -> bool:
    """BLAST's identity, length and mismatches agree with each other, whatever the names are."""
    if len(numbers) < 8 or numbers[0].place != 2:
        return False
    identity, length, mismatches = (_numbers(column) for column in numbers[:3])
    unmatched = length * (1 - identity / 100)
    agree = (mismatches <= unmatched + 1) & (unmatched <= mismatches + 0.3 * length)
    return bool((agree & (identity > 10) & (length >= 10) & (mismatches % 1 == 0)).all())


def _numbers(column: Column) -> Floats:
    return np.array([number(cell.replace(",", "."), ".") for cell in column.cells(_SAMPLE)], float)
