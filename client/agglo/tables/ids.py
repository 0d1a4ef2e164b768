"""Columns of numbers that measure nothing: ids, codes, dates, row numbers and class labels."""

import re

from agglo.tables.grid import Column

_WORDS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[^\W\d_A-Z]+|#").findall
_ID = {"id", "ids", "uuid", "identifier", "rowid", "rownames"}
_NAME = {"name", "firstname", "lastname", "surname", "username", "email", "phone", "address"}
_CODE = {"code", "zip", "zipcode", "postcode", "phone", "fips", "isbn", "sku", "barcode"}
_DATE = {"date", "datum", "fecha", "dob", "born", "opened", "created", "updated"}
_DATE |= {"joined", "hired", "modified"}
_COUNTER = {"#", "no", "nr", "num", "number", "index", "idx", "row", "key", "code", "obs"}
_COUNTER |= {"unnamed", "name", "sample", "subject", "patient", "case", "record", "serial"}
_RUN_TOGETHER_ID = re.compile(r".{3,}(?<!ac)(?<!lip|hum|sol|val|flu)(?<!liqu)(?<!pa)id").fullmatch
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*|-\d+").fullmatch
_WHOLE = re.compile(r"[0-9]{1,30}(\.0)?").fullmatch
_CLASS = re.compile(
    r"([a-z]+ )?(label|class|cluster|category|group)( (x|y|no|nr|number|code|index|idx))?"
    r"|((true|actual|predicted|y) )?(labels|target)( [xy])?|(class|cluster) labels?"
).fullmatch
_OWN_LABELS = re.compile(r"cluster (k|height)=\S+").fullmatch
_CLASS_VALUE = re.compile(r"[-+]?\d+([.,]0*)?|true|false", re.I).fullmatch


def is_class_label(column: Column, missing: frozenset[str]) -> bool:
    """Whether it holds whole numbers under a heading such as label, class, target or cluster."""
    heading = re.sub(r"\.\d$", "", column.heading)  # pandas numbers a repeated heading
    words = " ".join(_WORDS(heading)).lower()
    if not _OWN_LABELS(heading) and (not _CLASS(words) or re.search(r"\d", heading)):
        return False
    if column.numbers is not None:
        return not (column.numbers % 1 > 0).any()
    return all(_CLASS_VALUE(cell) or cell.lower() in missing for cell in set(column.cells()))


def heading_says_names(heading: str) -> bool:
    """Whether text under it names people or things, even where it repeats."""
    return "".join(_WORDS(heading)[-1:]).lower() in _ID | _NAME


def id_evidence(column: Column, is_first: bool) -> str | None:
    """What the column is, if not a measurement; judged on its heading and its first cells."""
    if column.names_rows:
        return "id"
    words = [word.lower() for word in _WORDS(column.heading)] or [""]
    if words == ["timestamp"]:
        return "date"
    for count in (2, 200):  # two cells settle most columns, which matters in wide tables
        cells = [cell.removesuffix(".0") for cell in column.cells(slice(count)) if cell]
        if any(map(_FRACTION, cells)):
            return None
    if words[-1] in _ID or words[0] == "id" or words == ["#"]:
        return "id"
    if not cells or not all(map(_WHOLE, cells)):
        return None
    values, lengths = list(map(int, cells)), set(map(len, cells))
    distinct = len(set(values)) == len(values)
    if len(words) <= 2 and min(lengths) >= 4 and max(lengths) - min(lengths) <= 1:
        if _DATE.intersection(words):
            return "date"
        if words[-1] in _CODE:
            return "id"
    zero_padded = len(lengths) == 1 and any(cell[0] == "0" and len(cell) > 1 for cell in cells)
    if zero_padded and (distinct or min(lengths) > 2):
        return "id"
    if not distinct:
        return None
    counts = values == list(range(values[0], values[0] + len(values)))
    if words[-1] in _COUNTER or _RUN_TOGETHER_ID(words[-1]):
        a_measure = len(words) > 1 and words[-1] == "index"  # such as a body mass index
        if counts and values[0] <= 1:
            return "row number"
        if not a_measure and (is_first or (len(values) >= 5 and values == sorted(values))):
            return "id"
    if counts and values[0] <= 1 and len(values) >= 5:
        return "row number"
    shuffled = min(values) <= 1 and max(values) - min(values) < len(values)
    return "row number" if is_first and len(values) >= 10 and (counts or shuffled) else None
