"""The hybrid dynamic cut of Langfelder, Zhang and Horvath (2008), with no distance matrix.

Going up the tree, a branch grows until it meets another and both are large, tight and distinct
enough. Those two are then clusters, and their union is a fork. Rows that join a fork later are
strays: a second stage gives each to the nearest cluster under that fork.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from agglo_kernels.analysis.cuts import UNASSIGNED, check_count, renumbered
from agglo_kernels.analysis.group_sums import rows_at_once, sums_by_group
from agglo_kernels.analysis.nodes import highest_merges, node_sizes, node_starts
from agglo_kernels.analysis.pairs import Pairs, grouped
from agglo_kernels.errors import CapacityError, InputError
from agglo_kernels.runtime.arrays import Floats, Ints

MOST_PAIRS = 10**11
_SCATTER_SHARES = (0.64, 0.73, 0.82, 0.91, 0.95)  # for each deep_split


@dataclass(slots=True)
class _Branch:
    """Its rows are a linked list from `first` to `last`, in the order in which they joined."""

    first: int
    last: int
    size: int
    born: int
    ended_at: float = math.inf
    """The height at which it met a fork, or a branch that it could not take in."""


class _Growth:
    """The first stage: which branches are clusters, and which rows stray on which fork."""

    def __init__(self, pairs: Pairs, heights: Floats, min_size: int, deep_split: int) -> None:
        finite = heights[np.isfinite(heights)]
        self.pairs, self.min_size = pairs, min_size
        self.bottom = float(np.sort(finite)[max(round(0.05 * len(finite)), 1) - 1])
        self.top = self.bottom + 0.99 * (float(finite.max()) - self.bottom)
        share, span = _SCATTER_SHARES[deep_split], self.top - self.bottom
        self.most_scatter, self.least_gap = self.bottom + share * span, (1 - share) * 3 / 4 * span
        self.following = [-1] * (len(heights) + 1)
        self.standing: list[_Branch] = []
        self.absorbed: list[_Branch] = []
        self.strays: list[tuple[_Branch, int]] = []
        """Each with the node of the fork that it joined."""

    def grow(self, linkage: Floats, heights: Floats) -> None:
        rows = len(linkage) + 1
        steps = np.flatnonzero(heights <= self.top)
        lower, higher = np.sort(linkage[steps, :2].astype(np.int64)).T.tolist()
        live: dict[int, _Branch | int] = {}  # a fork is its node
        for step, a, b in zip(steps.tolist(), lower, higher, strict=True):
            if b < rows:
                self.following[a] = b
                live[rows + step] = _Branch(a, b, 2, step)
            elif a < rows:
                live[rows + step] = self._absorb(live.pop(b), _Branch(a, a, 1, step))
            else:
                live[rows + step] = self._meet(live.pop(a), live.pop(b), heights[step], rows + step)
        self.standing += [branch for branch in live.values() if isinstance(branch, _Branch)]

    def _meet(self, a: _Branch | int, b: _Branch | int, height: float, node: int) -> _Branch | int:
        if isinstance(a, _Branch) and isinstance(b, _Branch) and b.size < a.size:
            a, b = b, a
        for one, other in ((a, b), (b, a)):
            if isinstance(one, _Branch) and (
                one.size < self.min_size or height < self.bottom or not self.distinct(one, height)
            ):
                one.ended_at = height
                self.absorbed.append(one)
                return self._absorb(other, one)
        for one in (a, b):
            if isinstance(one, _Branch):
                one.ended_at = height
                self.standing.append(one)
        return node

    def _absorb(self, host: _Branch | int, guest: _Branch) -> _Branch | int:
        if isinstance(host, int):
            self.strays.append((guest, host))
        else:
            self.following[host.last] = guest.first
            host.last = guest.last
            host.size += guest.size
        return host

    def distinct(self, branch: _Branch, height: float, strictly: bool = False) -> bool:
        """Whether the branch's core, the rows that joined first, is tight and far below."""
        if height < self.least_gap:
            return False
        base, size = self.min_size / 2 + 1, branch.size
        core = self.rows_of(branch, int(base + math.sqrt(size - base)) if base < size else size)
        scatter = float(self.pairs.between(core, core).sum()) / (len(core) * max(len(core) - 1, 1))
        margin = min(self.most_scatter - scatter, height - scatter - self.least_gap)
        return margin > 0 if strictly else margin >= 0

    def rows_of(self, branch: _Branch, count: int | None = None) -> Ints:
        rows, following = [branch.first], self.following
        for _ in range((count or branch.size) - 1):
            rows.append(following[rows[-1]])
        return np.array(rows)


def dynamic_cut(pairs: Pairs, linkage: Floats, min_size: int, deep_split: int, pam: bool) -> Ints:
    check_count("min_size", min_size)
    if isinstance(deep_split, float) or deep_split not in range(len(_SCATTER_SHARES)):
        raise InputError(f"deep_split must be a whole number from 0 to 4, not {deep_split!r:.80}")
    heights = highest_merges(linkage)
    labels = np.full(len(linkage) + 1, UNASSIGNED)
    if not np.isfinite(heights).any():
        return labels
    growth = _Growth(pairs, heights, min_size, deep_split)
    if (heights <= growth.top).sum() < min_size:
        return labels
    growth.grow(linkage, heights)
    clusters = [
        branch
        for branch in growth.standing
        if branch.size >= min_size
        and growth.distinct(branch, min(branch.ended_at, growth.top), strictly=True)
    ]
    # In leaf order, the clusters under any fork are a range of labels.
    starts = node_starts(linkage)
    clusters.sort(key=lambda branch: starts[branch.first])
    for label, branch in enumerate(clusters):
        labels[growth.rows_of(branch)] = label
    if pam and clusters and growth.strays:
        forks = np.array([fork for _, fork in growth.strays])
        spans = starts[forks], starts[forks] + node_sizes(linkage)[forks]
        places = starts[[branch.first for branch in clusters]]
        _place_strays(growth, labels, np.searchsorted(places, spans).T)
    return renumbered(labels)


def _parties(growth: _Growth, strays: list[Ints]) -> Ints:
    """For each row, whom it moves with: a branch that lacked only size stays together."""
    party = np.arange(len(growth.following))
    is_stray = np.zeros(len(party), np.bool_)
    is_stray[np.concatenate(strays)] = True
    among_strays = [branch for branch in growth.absorbed if is_stray[branch.first]]
    for branch in sorted(among_strays, key=lambda branch: branch.born):
        if growth.distinct(branch, branch.ended_at):
            party[growth.rows_of(branch)] = len(party) + branch.born
    return party


def _place_strays(growth: _Growth, labels: Ints, choices: Ints) -> None:
    """The second stage. `choices` has the range of labels under each stray's fork."""
    order, edges = grouped(labels)
    strays = [growth.rows_of(branch) for branch, _ in growth.strays]
    _check_pairs(int(np.diff(edges[choices])[:, 0] @ [len(rows) for rows in strays]))
    party = _parties(growth, strays)
    by_choice: dict[tuple[int, int], list[Ints]] = {}
    for rows, (first, end) in zip(strays, choices.tolist(), strict=True):
        if first < end:
            by_choice.setdefault((first, end), []).append(rows)

    @cache
    def radius(label: int) -> float:
        members = order[edges[label] : edges[label + 1]]
        _check_pairs(len(members) ** 2)
        sums = sums_by_group(growth.pairs, members, members, np.array([0, len(members)]))
        return float(sums.max()) / (len(members) - 1)

    for (first, end), parts in by_choice.items():
        rows = np.concatenate(parts)
        rows = rows[np.argsort(party[rows], kind="stable")]
        bounds = np.flatnonzero(np.diff(party[rows], prepend=-1, append=-1))
        members, sizes = order[edges[first] : edges[end]], np.diff(edges[first : end + 1])
        batch = rows_at_once(end - first)
        for lead in range(0, len(bounds) - 1, batch):
            these = bounds[lead : lead + batch + 1]
            moving = rows[these[0] : these[-1]]
            sums = sums_by_group(
                growth.pairs, moving, members, edges[first : end + 1] - edges[first]
            )
            means = np.add.reduceat(sums, these[:-1] - these[0]) / np.outer(np.diff(these), sizes)
            nearest, distances = first + means.argmin(axis=1), means.min(axis=1)
            for far in np.flatnonzero(distances >= growth.top):
                if distances[far] >= radius(nearest[far]):
                    nearest[far] = UNASSIGNED
            labels[moving] = np.repeat(nearest, np.diff(these))


def _check_pairs(count: int) -> None:
    if count > MOST_PAIRS:
        raise CapacityError(
            f"giving the stray rows to clusters takes {count:.1e} distances, and the limit is "
            f"{MOST_PAIRS:.0e}: leave those rows without a label, by pam=False (--no-pam)"
        )
