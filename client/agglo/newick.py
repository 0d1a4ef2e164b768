"""A tree as Newick text."""

import re
from collections.abc import Sequence

import numpy as np

from agglo_kernels.analysis.nodes import highest_merges, node_sizes, node_starts, parents
from agglo_kernels.arrays import Floats

# Readers turn an unquoted underscore into a space, so that too needs quotes.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9.-]+").fullmatch
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


def newick(linkage: Floats, names: Sequence[str] | None) -> str:
    """A node stands at the highest merge in its subtree, so no branch length is negative."""
    rows = len(linkage) + 1
    starts = node_starts(linkage)
    heights = np.concatenate((np.zeros(rows), highest_merges(linkage)))
    lengths = heights[parents(linkage)] - heights
    # A node is written after its last leaf, and after its descendants, whose numbers are lower.
    written = np.argsort(starts + node_sizes(linkage), kind="stable")
    openings = np.bincount(starts[rows:], minlength=rows)[starts[:rows]].tolist()
    labels = map(str, range(rows)) if names is None else map(_quoted, map(str, names))
    texts = np.full(2 * rows - 1, ")", object)
    texts[:rows] = [f",{'(' * count}{label}" for count, label in zip(openings, labels, strict=True)]
    fields = [None] * (4 * rows - 3)
    fields[::2] = texts[written].tolist()
    fields[1::2] = lengths[written[:-1]].tolist()
    return (("%s:%.14g" * (2 * rows - 2) + "%s;") % tuple(fields))[1:]


def _quoted(name: str) -> str:
    if _NEEDS_NO_QUOTES(name):
        return name
    if not name.isprintable():
        name = _CONTROL.sub(" ", name)
    return "'" + name.replace("'", "''") + "'"
