"""Users' text in a figure: taken literally, cut to length, in fonts that have its characters."""

import logging
import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby, zip_longest
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams
from matplotlib.textpath import text_to_path

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\ufffe\uffff]")


def printable(text: object, room: float = 19) -> str:
    """One line of at most `room` ems, cut in the middle, as long names differ at the end."""
    line = _UNPRINTABLE.sub(" ", str(text))
    if (width := ems(line)) <= room:
        return line
    kept = max(int(len(line) * (room - 1) / width), 3)
    return f"{line[: kept - kept // 3]}…{line[-(kept // 3) :]}"


def shortened(names: Sequence[object], room: float = 19) -> list[str]:
    """Each name as by `printable`; where that makes two alike, long names keep what differs."""
    lines = [_UNPRINTABLE.sub(" ", str(name)) for name in names]
    texts = [printable(line, room) for line in lines]
    if len(set(texts)) == len(set(lines)):
        return texts
    return [
        line if ems(line) <= room else _around(line, _partings(line, lines), room) for line in lines
    ]


def _partings(line: str, lines: list[str]) -> list[int]:
    """The places at which other names stop being like this one."""
    return sorted(
        {
            next(place for place, (a, b) in enumerate(zip_longest(line, other)) if a != b)
            for other in set(lines) - {line}
        }
    )


def _around(line: str, partings: list[int], room: float) -> str:
    """The characters at the partings, latest first; then their words, then what is near or ends."""
    anchors = [*(min(place, len(line) - 1) for place in reversed(partings)), len(line) - 1, 0]
    nearby = (
        anchor + side * step for step in range(len(line)) for anchor in anchors for side in (1, -1)
    )
    kept: set[int] = set()
    text = "…"
    words = [range(*word.span()) for word in re.finditer(r"\w+", line)]
    telling = {place for word in words if any(at in word for at in partings) for place in word}
    telling.update(anchors[:-2])
    for place in sorted(nearby, key=lambda place: place not in telling):
        if 0 <= place < len(line) and place not in kept:
            kept.add(place)
            runs = groupby(range(len(line)), kept.__contains__)
            longer = "".join(
                "".join(line[at] for at in run) if is_kept else "…" for is_kept, run in runs
            )
            if ems(longer) > room:
                break
            text = longer
    return text


def ems(text: str) -> float:
    """About how wide the text is, in multiples of its font size."""
    return sum(1.0 if east_asian_width(c) in "WF" else 0.56 if c.islower() else 0.66 for c in text)


def inches_of(texts: list[str], size: float) -> float:
    """How wide the widest of the texts is when drawn."""
    font = font_manager.FontProperties(family=literal(texts)["fontfamily"], size=size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `literal` has said so once
        widths = [
            text_to_path.get_text_width_height_descent(text, font, False)[0] for text in texts
        ]
    return float(max(widths, default=0)) / 72


def literal(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which these texts appear as they are written."""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {code for code in map(ord, set("".join(texts))) if not usual.get_char_index(code)}
    families = [*rcParams["font.family"], *(_families_with(frozenset(missing)) if missing else ())]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _families_with(characters: frozenset[int]) -> tuple[str, ...]:
    """Asks the system, because matplotlib's own list lacks fonts installed since its first run."""
    missing, families = set(characters), []
    for path in sorted(font_manager.findSystemFonts(), key=_regular_sans_first):
        with suppress(OSError, RuntimeError):  # damaged, or bitmaps only
            font = font_manager.get_font(path)
            if found := {code for code in missing if font.get_char_index(code)}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            return tuple(families)
    examples = "".join(map(chr, sorted(missing)[:5]))
    logging.getLogger("agglo").warning(
        f"No installed font has characters such as {examples!r}, so PNG and PDF show boxes: "
        "install one that does, such as Noto, or write SVG or HTML."
    )
    return tuple(families)


def _regular_sans_first(path: str) -> tuple[bool, bool, str]:
    name = path.lower()
    return bool(re.search("bold|italic|oblique|light|thin|black", name)), "sans" not in name, name
