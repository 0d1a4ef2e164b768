"""Numbers by which to choose among cuts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agglo.tree_data import TreeData
from agglo_kernels.analysis.cuts import (
    UNASSIGNED,
    check_count,
    gaps_by_k,
    large_cluster_counts,
    steps_into,
)
from agglo_kernels.analysis.nodes import highest_merges
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Ints

USUAL_K = range(2, 11)
MOST_CUTS = 1000
LOPSIDED_SHARE, LOPSIDED_ROWS = 0.9, 20


class CutScores(NamedTuple):
    """None marks a number that does not apply to the cut or the data."""

    k: int
    gap: float | None
    """From the last merge that the cut keeps to the first that it undoes."""
    silhouette: float | None
    calinski_harabasz: float | None
    largest: float
    """The share of all rows that the largest cluster holds."""
    sampled: bool
    """True if the silhouette is an estimate from a sample of the rows."""
    lopsided: bool
    """True if the cut only splits a few rows off, however well it scores."""


def largest_share(labels: Ints) -> float:
    return float(np.bincount(labels[labels != UNASSIGNED]).max(initial=0) / len(labels))


def is_lopsided(labels: Ints) -> bool:
    several = len(labels) >= LOPSIDED_ROWS and labels.max() > 0
    return bool(several and largest_share(labels) >= LOPSIDED_SHARE)


def cuts_for(tree: TreeData, k: int | Iterable[int], min_size: int) -> list[dict[str, Any]]:
    """The usual range is moved or shortened to the cuts that the tree has."""
    check_count("min_size", min_size)
    if k is USUAL_K:
        counts = large_cluster_counts(tree.linkage, min_size)
        fewest = min(max(USUAL_K.start, int(counts[-1])), max(int(counts.max()), 1))
        k = range(fewest, max(fewest, min(fewest + len(USUAL_K) - 1, int(counts.max()))) + 1)
    return [{"k": each, "min_size": min_size} for each in (k if isinstance(k, Iterable) else [k])]


def score_cuts(
    tree: TreeData, data: Any, cuts: Sequence[Mapping[str, Any]], sample: int | None = None
) -> list[CutScores]:
    """Without data, there are only the scores that the tree alone gives."""
    if not 1 <= len(cuts) <= MOST_CUTS:
        raise InputError(f"scores compare from 1 to {MOST_CUTS:,} cuts, not {len(cuts):,}")
    if data is None and sample is not None:
        raise InputError("sample has no effect without the data")
    all_labels, gaps = [tree._one_cut(cut) for cut in cuts], gaps_by_k(tree.linkage)
    scores = [
        CutScores(
            k=int(labels.max()) + 1,
            gap=None if (steps := _steps(tree, cut)) is None else float(gaps[tree.rows - steps]),
            silhouette=None,
            calinski_harabasz=None,
            largest=largest_share(labels),
            sampled=False,
            lopsided=is_lopsided(labels),
        )
        for cut, labels in zip(cuts, all_labels, strict=True)
    ]
    return scores if data is None else _with_data(tree, data, all_labels, scores, sample)


def _steps(tree: TreeData, cut: Mapping[str, Any]) -> int | None:
    """How many merges a level cut keeps."""
    if "k" in cut:
        return steps_into(tree.linkage, cut["k"], cut.get("min_size", 1))
    if "height" in cut:
        highest = highest_merges(tree.linkage)
        return int((highest[np.isfinite(highest)] <= cut["height"]).sum())
    return None


def _with_data(
    tree: TreeData, data: Any, cuts: list[Ints], scores: list[CutScores], sample: int | None
) -> list[CutScores]:
    from agglo.features import has_distances
    from agglo.fitted import original_rows, pairs_of, scaled
    from agglo_kernels.analysis.moments import calinski_harabasz
    from agglo_kernels.analysis.silhouette import silhouettes

    if not has_distances(tree, data):
        return scores
    pairs, options = pairs_of(tree, data), tree.options.resolved()
    divided = [place for place, score in enumerate(scores) if score.k > 1]
    widths = silhouettes(pairs, [cuts[place] for place in divided], sample) if divided else []
    has_variance = options.metric in ("euclidean", "sqeuclidean") and options.missing is None
    rows = scaled(tree, original_rows(tree, data)) if has_variance else None
    for place, width in zip(divided, widths, strict=True):
        scores[place] = scores[place]._replace(
            silhouette=width.value,
            sampled=width.sampled,
            calinski_harabasz=None if rows is None else calinski_harabasz(rows, cuts[place]),
        )
    return scores


def table_lines(scores: Sequence[CutScores]) -> list[str]:
    """Aligned text, without the columns that apply to no cut."""
    forms = {
        "k": ",",
        "gap": ".6g",
        "silhouette": ".4f",
        "calinski_harabasz": ",.1f",
        "largest": ".1%",
    }
    columns = []
    for name, form in forms.items():
        values = [getattr(score, name) for score in scores]
        if any(value is not None for value in values):
            texts = [name, *("-" if value is None else format(value, form) for value in values)]
            columns.append([text.rjust(max(map(len, texts))) for text in texts])
    remarks = ["", *("lopsided" * score.lopsided for score in scores)]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, remarks, strict=True)]
    return lines + ["The silhouettes are from a sample."] * any(score.sampled for score in scores)
