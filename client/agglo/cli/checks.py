"""Checks on a command line that come before any work: unused options and unusable paths."""

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any

from agglo.cli.picture_options import HEATMAP_OPTIONS
from agglo.cli.reading import READING_OPTIONS
from agglo.cli.results import OUTPUTS, PICTURES
from agglo.files import check_format, check_writable
from agglo_kernels.errors import InputError

_FIGURES = (*PICTURES, "score-plot")
_FILES_ONLY = (*_FIGURES, "save", "html")
_NEEDS = {
    "title": (*_FIGURES, "html"),
    **dict.fromkeys(("size", "dpi"), _FIGURES),
    **dict.fromkeys(HEATMAP_OPTIONS, ("heatmap",)),
    **dict.fromkeys(("deep-split", "no-pam"), ("dynamic",)),
    "sideways": ("plot",),
    "support": ("plot", "newick"),
    "describe": ("summary", "html"),
    "halve": ("newick",),
    "axes": ("scatter",),
    "optimal-order": ("plot", "heatmap", "html", "save", "newick", "linkage-out"),
    "tls-key": ("tls-cert",),
}
"""An option has an effect only beside one of these."""
_NEED_DATA = (
    *(*READING_OPTIONS, "summary", "score", "score-table", "score-plot", "scatter", "heatmap"),
    *("dynamic", "support", "describe", "keep-columns"),
)
_CONFLICTS = {
    **dict.fromkeys(("min-k", "max-k", "suggest"), ("k", "height", "max-size", "dynamic")),
    **dict.fromkeys(("save", "keep-columns"), ("suggest",)),
    "scheduler": ("server",),
    "support": ("graph", "adjacent"),
}


def check_options(args: argparse.Namespace) -> None:
    """Refuse an option that would have no effect."""
    given = {
        name.replace("_", "-")
        for name, value in vars(args).items()
        if value is not None and (value is not False or name == "id")  # --no-id stores False
    }
    if "tree" in args and "halve" in args and "linkage-out" not in given:
        given.add("newick")  # what `agglo export` writes by default
    for name in sorted(given):
        flag = "--no-id" if name == "id" and args.id is False else _flag(name)
        needed = _NEEDS.get(name, ())
        if name in _NEED_DATA and "file" not in given:
            raise InputError(f"{flag} needs the table too, which a tree lacks: add --data")
        if needed and given.isdisjoint(needed):
            choices = " or ".join(
                _flag(other) for other in needed if other.replace("-", "_") in args
            )
            raise InputError(f"{flag} has no effect without {choices}")
        for other in given.intersection(_CONFLICTS.get(name, ())):
            raise InputError(f"{flag} cannot go with {_flag(other)}")


def _flag(name: str) -> str:
    return "-k" if name == "k" else f"--{name}"


def check_paths(outputs: dict[str, str], *inputs: str | None) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    taken = {_identity(path, sys.stdin): "the input" for path in inputs if path is not None}
    for name, path in outputs.items():
        if path != "-":
            check_writable(path)
            check_format(path, OUTPUTS[name][0])
        elif name in _FILES_ONLY:
            raise InputError(f"--{name} needs the name of a file")
        identity = _identity(path, sys.stdout) or (path if path == "-" else None)
        if identity is not None and identity in taken:
            place = "standard output" if path == "-" else path
            raise InputError(f"--{name} would write to {place}, which is {taken[identity]}")
        taken[identity] = f"taken by --{name}"


def _identity(path: str, standard_stream: Any) -> object:
    """Equal for all names of one file, links included; None for pipes and devices."""
    with suppress(OSError):
        status = os.fstat(standard_stream.fileno()) if path == "-" else Path(path).stat()
        return (status.st_dev, status.st_ino) if S_ISREG(status.st_mode) else None
    return None if path == "-" else os.path.realpath(path)
