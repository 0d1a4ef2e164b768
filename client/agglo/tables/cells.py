"""What the text of a cell is: a number in some spelling, a missing value or a word."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import Enum
from itertools import islice

from agglo.tables.wording import quoted
from agglo_kernels.errors import InputError

PADDING = " \t\r\n\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
MISSING = frozenset(
    ("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "\\n")
) | {"?", ".", "..", "...", "-", "--", "\u2013", "\u2014"}
_NAMED_NUMBERS = {"true": "1", "false": "0"} | {
    sign + word: sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")
}
PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?", re.A).fullmatch
    for mark in ".,"
}
"""For each decimal mark, a test for the numbers that any parser reads."""

_CURRENCY = "[$\u00a2-\u00a5\u20a0-\u20bf]"
_DRESSED = re.compile(
    rf"(?P<sign>[-+(]?)\s*(?P<before>{_CURRENCY}?)\s*(?P<inner_sign>[-+(]?)"
    rf"(?P<digits>[\d.,](?:[\d.,'\s]*[\d.,])?)(?P<power>[eE][+-]?\d{{1,4}})?"
    rf"\s*(?P<after>%|{_CURRENCY}|)\s*(?P<close>[-)]?)",
    re.ASCII,
).fullmatch
_GROUPED = {
    mark: re.compile(
        rf"[1-9]\d{{0,2}}(?:([{other}' ])\d{{3}}(?:\1\d{{3}})*|(?:,\d\d)+,\d{{3}}(?!,))"
        rf"([{mark}]\d*)?"
    ).fullmatch
    for mark, other in (".,", ",.")
}
_TO_ASCII = str.maketrans("\u2212\u2013\u2019\xa0\u2009\u202f", "--'   ")
_TO_ASCII |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # East Asian full width
_SHIELDED = re.compile(r"""'(.+?)'?|=?"(.+)"|=([-+.,\d]+)""").fullmatch
_BOUND = re.compile("[<>\u2264\u2265~]=? ?[-+.,\\d]+").fullmatch
_LONGEST_NUMBER = 400
EMBEDDING = re.compile(r"\[\s*(?=-?\d+\.)(?:[-+.\deE]+[,\s]+){7}[-+.\d]").match
"""A test for the start of a list of eight or more numbers, such as [0.12, -0.5, ...]."""


class Kind(Enum):
    MISSING = 0
    NUMBER = 1
    WORD = 2


def kind(cell: str, missing: frozenset[str] = MISSING) -> Kind:
    if PLAIN["."](cell) or number(cell, ".") is not None or number(cell, ",") is not None:
        return Kind.NUMBER
    if EMBEDDING(cell):
        return Kind.NUMBER
    return Kind.MISSING if cell.lower() in missing else Kind.WORD


def number(cell: str, mark: str) -> float | None:
    """The value of a cell under this decimal mark: 1,234.5, $12, (3.5), 7% and TRUE are numbers."""
    text = plain_number(cell, mark)
    return None if text is None else float(text)


def plain_number(cell: str, mark: str) -> str | None:
    """The cell's number as Python would write it, with every digit."""
    if PLAIN[mark](cell):
        return cell.replace(",", ".")
    if len(cell) > _LONGEST_NUMBER:
        return None
    if shielded := _SHIELDED(cell):  # spreadsheets keep text from becoming a number this way
        cell = next(filter(None, shielded.groups())).strip()
    if not (found := _DRESSED(cell.translate(_TO_ASCII))):
        return _NAMED_NUMBERS.get(cell.lower())
    sign, digits = found["sign"] + found["inner_sign"] + found["close"], found["digits"]
    if sign not in ("", "+", "-", "()"):
        return None
    if not PLAIN[mark](digits):
        if not _GROUPED[mark](digits) or digits.count(mark) > 1:
            return None
        digits = re.sub(rf"[^\d{mark}]", "", digits)
    power = int((found["power"] or "e0")[1:]) - 2 * (found["after"] == "%")
    return f"{'-' * (sign in ('-', '()'))}{digits.replace(',', '.')}e{power}"


def unit(cell: str) -> str:
    """The currency or percent sign on a number."""
    found = _DRESSED(cell.translate(_TO_ASCII))
    return found["before"] + found["after"] if found else ""


def mostly_numbers(cells: Sequence[str], missing: frozenset[str] = MISSING) -> bool:
    """Whether a column is meant to hold numbers, judged on evenly spaced cells."""
    for step in (1 + len(cells) // 500, 1):
        probe = (cell for cell in islice(cells, 0, None, step) if cell.lower() not in missing)
        if seen := Counter(islice(probe, 500)):
            numbers = [n for cell, n in seen.items() if kind(cell) is Kind.NUMBER or _BOUND(cell)]
            # One word many times over, such as "n.d.", does not make a column text.
            return 2 * sum(numbers) >= seen.total() or 2 * len(numbers) > len(seen)
    return False


def is_boolean(cells: Sequence[str], missing: frozenset[str]) -> bool:
    """Whether a column that is not empty holds only TRUE, FALSE and gaps."""
    return all(cell.lower() in ("true", "false") or cell.lower() in missing for cell in cells)


def decimal_mark(columns: Iterable[tuple[str, Sequence[str]]], implied: str | None) -> str | None:
    """The mark that most of the numbers in these named columns need; None if none has one.

    1.234 and 1,234 fit both. Where there is no other evidence, the mark that the file's form
    implies is taken if it agrees, and otherwise the reading is refused.
    """
    votes: Counter[str] = Counter()
    doubt, marked = None, False
    for name, cells in columns:
        # Beside 980, 1.250 may well be thousands; among 0.980 and the like it is not.
        points_in_doubt = implied == "," or any(map(str.isdigit, cells))
        for cell in islice((cell for cell in cells if "." in cell or "," in cell), 200):
            as_point, as_comma = number(cell, "."), number(cell, ",")
            marked |= as_point != as_comma
            if (as_point is None) != (as_comma is None):
                votes["," if as_point is None else "."] += 1
            elif as_point != as_comma and implied == ".":
                votes["."] += "." in cell
            elif as_point != as_comma and ("," in cell or points_in_doubt):
                doubt = doubt or (name, cell)
        if votes.total() > 1000:
            break
    if doubt and not votes.total():
        name, cell = doubt
        low, high = sorted(number(cell, mark) or math.nan for mark in ".,")
        raise InputError(
            f"{quoted(cell)} in column {quoted(name)} could be {low:g} or {high:g}: "
            "name the decimal mark, with --decimal . or --decimal ,"
        )
    return max(".,", key=votes.__getitem__) if marked else None
