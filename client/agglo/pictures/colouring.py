"""The cut that a picture shows, and the colour of each cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agglo.pictures.outline import drawn_heights, steps_of_gaps
from agglo.tables.wording import counted
from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED, check_cut
from agglo_kernels.runtime.arrays import Ints

# The first ten are the most distinct; none is grey or too pale for a thin line on white.
PALETTE = (
    *("#1f6fb5", "#e8790c", "#1f9a5b", "#d1304a", "#8257c2"),
    *("#17aec4", "#8c5a3c", "#e06cb8", "#a5a819", "#22306e"),
    *("#f0b429", "#0b6157", "#f4806b", "#7d1a5a", "#74a9f0"),
    *("#6cc24a", "#8f1d14", "#b79ae0", "#5c6b16", "#c9a074"),
)
GREY = "#7b828c"


def colour_of(label: int) -> str:
    """Grey is for whatever lies in no one cluster."""
    return GREY if label == UNASSIGNED else PALETTE[label % len(PALETTE)]


def ink_on(label: int) -> str:
    """The colour of text that can be read on a cluster's colour."""
    brightness = np.dot(list(bytes.fromhex(colour_of(label)[1:])), (0.3, 0.59, 0.11))
    return "black" if brightness > 145 else "white"


def row_names(tree: TreeData, first_row: int) -> Sequence[object]:
    return range(first_row, first_row + tree.rows) if tree.names is None else tree.names


def describe(tree: TreeData) -> str:
    """How the tree was made, in a few words."""
    options = tree.options
    parts = [
        counted(tree.rows, "row") + f" in {tree.pieces:,} separate pieces" * (tree.pieces > 1),
        options.method and f"{options.method} linkage",
        options.metric and f"{options.metric} distance",
        options.scale and f"{options.scale} scaling",
    ]
    return " · ".join(filter(None, parts))


@dataclass(frozen=True)
class Colouring:
    """A tree with the labels of one of its cuts."""

    tree: TreeData
    labels: Ints
    k: int | None
    height: float | None
    caption: str

    @classmethod
    def of(cls, tree: TreeData, k: int | None, height: float | None, min_size: int) -> "Colouring":
        """With neither k nor height, the cut is the first that the tree suggests."""
        suggested = k is None and height is None
        if suggested:
            k = tree.suggest_k()[0][0]
        check_cut(tree.rows, k, height)
        labels = tree.cut(k=k, height=height, min_size=min_size)
        caption = counted(int(labels.max()) + 1, "cluster")
        caption += f" of at least {min_size:,} rows" if min_size > 1 else ""
        caption += " (suggested)" if suggested else ""
        if height is not None:
            return cls(tree, labels, None, float(height), f"{caption} at height {float(height):g}")
        return cls(tree, labels, int(labels.max()) + 1, None, caption)

    @cached_property
    def leaf_labels(self) -> Ints:
        return self.labels[self.tree.leaves]

    @cached_property
    def steps(self) -> Ints:
        return steps_of_gaps(self.tree)

    @cached_property
    def line(self) -> float | None:
        """A height that gives this cut; None if nothing is undone, or heights tie or fall."""
        if self.height is not None:
            return self.height
        labels = self.leaf_labels
        inside = self.steps[(labels[:-1] == labels[1:]) & (labels[1:] != UNASSIGNED)]
        kept, undone = np.split(drawn_heights(self.tree), [inside.max(initial=-1) + 1])
        below = kept.max(initial=0.0)
        above = undone.min() if len(undone) else below
        return float(below + (above - below) / 2) if below < above else None
