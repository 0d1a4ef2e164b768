"""A tree as Newick text."""

import re
from collections.abc import Sequence

import numpy as np

from agglo_kernels.analysis.nodes import highest_merges, node_sizes, node_starts, parents
from agglo_kernels.runtime.arrays import Floats

# Readers turn an unquoted underscore into a space, so that too needs quotes.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z0-9.-]+").fullmatch
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


def newick(
    linkage: Floats,
    names: Sequence[str] | None,
    first_row: int,
    halve: bool,
    support: Floats | None,
) -> str:
    """A node stands at the highest merge in its subtree, so no branch length is negative.

    The separate pieces of a graph hang from the root, by branches that have no length.
    """
    rows = len(linkage) + 1
    starts = node_starts(linkage)
    heights = np.concatenate((np.zeros(rows), highest_merges(linkage)))
    above = heights[parents(linkage)]
    has_length = np.isfinite(above)
    has_length[-1] = False
    has_brackets = np.isfinite(heights)
    has_brackets[-1] = True
    # A node is written after its last leaf, and after its descendants, whose numbers are lower.
    written = np.argsort(starts + node_sizes(linkage), kind="stable")
    written = written[has_brackets[written]]
    is_leaf, measured = written < rows, written[has_length[written]]
    lengths = (above[measured] - heights[measured]) / (2 if halve else 1)
    # A piece of template for each node, so that Python formats all the numbers in one call.
    depths, depth_of_leaf = np.unique(
        np.bincount(starts[rows:][has_brackets[rows:]], minlength=rows), return_inverse=True
    )
    bare = [f",{'(' * depth}%%s" for depth in depths] + [")" if support is None else ")%%s"]
    pieces = np.array([bare, [f"{text}:%.14g" for text in bare]], object)
    piece = np.full(len(written), len(depths))
    piece[is_leaf] = depth_of_leaf
    template = "".join(pieces[has_length[written].astype(int), piece].tolist())[1:] + ";"
    labels = first_row + np.arange(rows) if names is None else np.array(_quoted(names), object)
    unnamed: str = template % tuple(lengths.tolist())
    if support is None:
        return unnamed % tuple(labels[written[is_leaf]].tolist())
    percents = np.rint(100 * support[:-1]).astype(int).tolist()
    return unnamed % tuple(np.array([*labels, *percents, ""], object)[written].tolist())


def _quoted(names: Sequence[str]) -> list[str]:
    texts = list(map(str, names))
    if "'" in (together := "".join(texts)) or not together.isprintable():
        texts = [_CONTROL.sub(" ", text).replace("'", "''") for text in texts]
    return [text if _NEEDS_NO_QUOTES(text) else f"'{text}'" for text in texts]
