"""A tree as Newick text."""

import re
from collections.abc import Sequence

import numpy as np

from agglo_kernels.analysis.nodes import highest_merges, node_sizes, node_starts, parents
from agglo_kernels.runtime.arrays import Floats

# Readers turn an unquoted underscore into a space, so that too needs quotes.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9.-]+").fullmatch
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


def newick(linkage: Floats, names: Sequence[str] | None, first_row: int) -> str:
    """A node stands at the highest merge in its subtree, so no branch length is negative."""
    rows = len(linkage) + 1
    starts = node_starts(linkage)
    heights = np.concatenate((np.zeros(rows), highest_merges(linkage)))
    lengths = heights[parents(linkage)] - heights
    # A node is written after its last leaf, and after its descendants, whose numbers are lower.
    written = np.argsort(starts + node_sizes(linkage), kind="stable")
    is_leaf = written < rows
    # A piece of template for each node, so that Python formats all the numbers in one call.
    depths, depth_of_leaf = np.unique(
        np.bincount(starts[rows:], minlength=rows), return_inverse=True
    )
    pieces = np.array([f",{'(' * depth}%%s" for depth in depths] + [")"], object)
    piece = np.full(len(written), len(depths))
    piece[is_leaf] = depth_of_leaf
    template = ":%.14g".join(pieces[piece].tolist())[1:] + ";"
    labels = first_row + np.arange(rows) if names is None else np.array(_quoted(names), object)
    unnamed: str = template % tuple(lengths[written[:-1]].tolist())
    return unnamed % tuple(labels[written[is_leaf]].tolist())


def _quoted(names: Sequence[str]) -> list[str]:
    texts = list(map(str, names))
    if "'" in (together := "".join(texts)) or not together.isprintable():
        texts = [_CONTROL.sub(" ", text).replace("'", "''") for text in texts]
    return [text if _NEEDS_NO_QUOTES(text) else f"'{text}'" for text in texts]
