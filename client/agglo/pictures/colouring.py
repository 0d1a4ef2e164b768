"""The cut that a picture shows, and the colour of each cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agglo.pictures.outline import drawn_heights, steps_of_gaps
from agglo.scores import is_lopsided, largest_share
from agglo.tables.wording import counted
from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import UNASSIGNED
from agglo_kernels.runtime.arrays import Ints

# The first ten are the most distinct; none is grey or too pale for a thin line on white.
PALETTE = (
    *("#1f6fb5", "#e8790c", "#1f9a5b", "#d1304a", "#8257c2"),
    *("#17aec4", "#8c5a3c", "#e06cb8", "#a5a819", "#22306e"),
    *("#f0b429", "#0b6157", "#f4806b", "#7d1a5a", "#74a9f0"),
    *("#6cc24a", "#8f1d14", "#b79ae0", "#5c6b16", "#c9a074"),
)
GREY = "#7b828c"
_BOUNDS = {"min_size": "least", "max_size": "most"}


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
    rows = counted(tree.rows, "row") + f" in {tree.pieces:,} separate pieces" * (tree.pieces > 1)
    return " · ".join(filter(None, [rows, method_of(tree)]))


def method_of(tree: TreeData) -> str:
    options = tree.options
    parts = [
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
    cut: dict[str, Any]
    caption: str

    @classmethod
    def of(cls, tree: TreeData, options: Mapping[str, Any]) -> "Colouring":
        """With no cut given or saved, it is the first that the tree suggests."""
        cut = tree._named_cut(options)
        if suggested := cut.keys() <= {"min_size"}:
            cut["k"] = tree.suggest_k()[0][0]
        labels = tree._one_cut(cut)
        caption = counted(int(labels.max()) + 1, "cluster")
        bounds = [f"at {word} {cut[name]:,}" for name, word in _BOUNDS.items() if name in cut]
        caption += f" of {' and '.join(bounds)} rows" if bounds else ""
        caption += " (suggested)" * suggested
        caption += f" at height {float(cut['height']):g}" if "height" in cut else ""
        if is_lopsided(labels):
            caption += f", lopsided: one holds {largest_share(labels):.1%}"
        return cls(tree, labels, cut, caption)

    @property
    def is_level(self) -> bool:
        """Whether the cut goes straight across the tree."""
        return "k" in self.cut or "height" in self.cut

    @cached_property
    def leaf_labels(self) -> Ints:
        return self.labels[self.tree.leaves]

    @cached_property
    def steps(self) -> Ints:
        return steps_of_gaps(self.tree)

    @cached_property
    def line(self) -> float | None:
        """A height that gives this cut; None if there is none, as where heights tie or fall."""
        if "height" in self.cut:
            return float(self.cut["height"])
        if not self.is_level:
            return None
        labels = self.leaf_labels
        inside = self.steps[(labels[:-1] == labels[1:]) & (labels[1:] != UNASSIGNED)]
        kept, undone = np.split(drawn_heights(self.tree), [inside.max(initial=-1) + 1])
        below = kept.max(initial=0.0)
        above = undone.min() if len(undone) else below
        return float(below + (above - below) / 2) if below < above else None
