"""What sets groups of rows apart from the whole table."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo.features import Features
from agglo.other_columns import Column
from agglo.tables.wording import clipped
from agglo_kernels.analysis.moments import Means, category_shares, group_means, overall_moments
from agglo_kernels.runtime.arrays import Array, Floats, Ints

MOST_TRAITS = 3
LEAST_EFFECT = 0.3


class Trait(NamedTuple):
    """One way in which a cluster differs from the whole table."""

    column: str
    category: str | None
    value: float
    """The cluster's mean, or the share of its rows that are in the category."""
    overall: float
    """The same for the whole table."""
    effect: float
    """The difference between the two, in standard deviations of the whole table."""

    def __str__(self) -> str:
        if self.category is not None:
            what = f"{clipped(self.column)} {clipped(self.category)}"
            return f"{what} ({self.value:.0%} vs {self.overall:.0%})"
        digits = 3  # or as many as tell the two apart
        while rounded(self.value, digits) == rounded(self.overall, digits) and digits < 17:
            digits += 1
        numbers = f"{rounded(self.value, digits)} vs {rounded(self.overall, digits)}"
        return f"{'high' if self.effect > 0 else 'low'} {clipped(self.column)} ({numbers})"


def rounded(number: float, digits: int = 3) -> str:
    text = f"{number:.{digits}g}"
    return f"{float(text):,.0f}" if "e+" in text and abs(number) < 1e15 else text


def described(traits: Sequence[Trait]) -> str:
    return "; ".join(map(str, traits)) or "close to the whole table"


class Profile(NamedTuple):
    means: Floats
    """Of each of `Profiler.numeric_names`."""
    categories: dict[str, dict[str, float]]
    traits: tuple[Trait, ...]


class Profiler:
    """Categories count as columns of 0 and 1, so that one measure ranks them beside numbers."""

    def __init__(self, features: Features | None, others: list[Column], weights: Floats) -> None:
        self._weights = weights
        self._blocks: list[Array] = []
        self.numeric_names: list[str] = []
        """The features that are numbers, then the other columns that are."""
        if features is not None:
            others = features.categorical_columns() + others
            numeric = features.numeric
            self._blocks = [features.rows[:, numeric] if features.categories else features.rows]
            self.numeric_names = [features.names[place] for place in numeric]
        numbers = [column for column in others if column.texts is None]
        self._blocks += [column.values[:, None] for column in numbers]
        self.numeric_names += [column.name for column in numbers]
        self._categorical = [column for column in others if column.texts is not None]
        self._headings: list[tuple[str, str | None]] = [(name, None) for name in self.numeric_names]
        self._headings += [(c.name, text) for c in self._categorical for text in c.texts or ()]

    @property
    def width(self) -> int:
        return len(self._headings)

    def profiles(self, groups: Ints, unions: Any = None) -> Iterator[Profile]:
        """One for each group; or for each line of `unions`, a 0/1 matrix that selects groups."""
        moments = [overall_moments(block, self._weights) for block in self._blocks]
        shares = [
            self._shares(column, np.zeros_like(groups)).means[0] for column in self._categorical
        ]
        moments += [(share, np.sqrt(share * (1 - share))) for share in shares]
        overall, spread = np.hstack([np.empty((2, 0)), *moments])
        parts = [group_means(block, groups, self._weights) for block in self._blocks]
        parts += [self._shares(column, groups) for column in self._categorical]
        count = groups.max() + 1 if unions is None else unions.shape[0]
        means = np.hstack([np.empty((count, 0)), *(part.of_unions(unions) for part in parts)])
        numbers = len(self.numeric_names)
        with np.errstate(all="ignore"):
            effects = np.where(spread > 0, (means - overall) / spread, 0.0)
        # That a category is rare says less than which one is common.
        strength = np.nan_to_num(np.hstack([abs(effects[:, :numbers]), effects[:, numbers:]]))
        strongest = np.argsort(-strength, axis=1, kind="stable")[:, :MOST_TRAITS].tolist()
        for group, places in enumerate(strongest):
            line = means[group]
            traits = tuple(
                Trait(*self._headings[at], *map(float, (line[at], overall[at], effects[group, at])))
                for at in places
                if strength[group, at] >= LEAST_EFFECT
            )
            yield Profile(line[:numbers], self._breakdown(line[numbers:]), traits)

    def _shares(self, column: Column, groups: Ints) -> Means:
        return category_shares(column.values, len(column.texts or ()), groups, self._weights)

    def _breakdown(self, shares: Floats) -> dict[str, dict[str, float]]:
        found: dict[str, dict[str, float]] = {column.name: {} for column in self._categorical}
        if found:
            present = np.flatnonzero(shares > 0)
            for at in present[np.argsort(-shares[present], kind="stable")].tolist():
                name, text = self._headings[len(self.numeric_names) + at]
                found[name][str(text)] = float(shares[at])
        return found
