"""Users' text in a figure: taken literally, cut to length, in fonts that have its characters."""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from unicodedata import east_asian_width

from matplotlib import font_manager, rcParams

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028\u2029\ufffe\uffff]")


def printable(text: object, room: float = 19) -> str:
    """One line of at most `room` ems, cut in the middle, as long names differ at the end."""
    line = _UNPRINTABLE.sub(" ", str(text))
    if (width := ems(line)) <= room:
        return line
    kept = max(int(len(line) * (room - 1) / width), 3)
    return f"{line[: kept - kept // 3]}…{line[-(kept // 3) :]}"


def ems(text: str) -> float:
    """About how wide the text is, in multiples of its font size."""
    return sum(1.0 if east_asian_width(c) in "WF" else 0.56 if c.islower() else 0.66 for c in text)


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
