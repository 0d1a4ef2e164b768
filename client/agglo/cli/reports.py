"""The summary and the scores of cuts, as tables and lines of text."""

import argparse
from typing import TYPE_CHECKING, Any

from agglo.cli.cuts import Cut, cut_name
from agglo.cli.output import say

if TYPE_CHECKING:
    from agglo.tables import Table
    from agglo.tree import Scores, Tree

_MOST_CATEGORIES = 10
_MOST_SAID = 12


def wants_scores(args: argparse.Namespace) -> bool:
    return any(getattr(args, name, None) for name in ("score", "score_table", "score_plot"))


def report_scores(
    args: argparse.Namespace, tree: "Tree", cuts: list[Cut], table: "Table | None"
) -> "Scores":
    from agglo.features import has_distances
    from agglo.scores import score_cuts, table_lines
    from agglo.tables.writing import write_table
    from agglo.tree import Scores

    scores = Scores(score_cuts(tree, table, cuts))
    if args.score:
        for line in table_lines(scores):
            say(line)
        if table is not None and has_distances(tree, table):
            fit = tree.cophenetic_correlation(table)
            say(f"Cophenetic correlation: {fit.value:.4f}" + " (from a sample)" * fit.sampled)
    if args.score_table:
        write_table(args.score_table, scores[0]._fields, list(zip(*scores, strict=True)))
    if args.score_plot:
        style = {name: getattr(args, name, None) for name in ("title", "size", "dpi")}
        scores.plot(args.score_plot, **style)
    return scores


def write_summary(args: argparse.Namespace, tree: "Tree", cuts: list[Cut], table: "Table") -> None:
    """A line for each cluster of each cut."""
    from agglo.summary import summarise
    from agglo.tables.writing import write_table

    clusters = summarise(tree, table, [tree._one_cut(cut) for cut in cuts], args.describe, 1)
    names = tree.names or range(1, tree.rows + 1)
    columns: list[tuple[str, list[Any]]] = [
        ("cluster", [cluster.label for cluster in clusters]),
        ("size", [cluster.size for cluster in clusters]),
        ("typical", [None if c.typical_row is None else names[c.typical_row] for c in clusters]),
    ]
    centres = [cluster.centre.tolist() for cluster in clusters if cluster.centre is not None]
    headings = tree.columns or table.columns
    for place, means in enumerate(zip(*centres, strict=True)):
        if place not in tree.options.categorical:
            columns.append(
                (headings[place] if headings else f"Column {place + 1}", _numbers(means))
            )
    for first in clusters[:1]:
        columns += [(n, _numbers(c.other_means[n] for c in clusters)) for n in first.other_means]
        columns += [(n, [_shares(c.categories[n]) for c in clusters]) for n in first.categories]
    if is_described := len(columns) > 3:
        columns.append(("description", [cluster.description for cluster in clusters]))
    if len(cuts) > 1:
        columns.append(("cut", [cut_name(cuts[cluster.cut]) for cluster in clusters]))
        columns.append(("parent", [cluster.parent for cluster in clusters]))
    write_table(args.summary, *zip(*columns, strict=True))
    if is_described and len(cuts) == 1 and len(clusters) <= _MOST_SAID:
        for cluster in clusters:
            say(f"Cluster {cluster.label}: {cluster.description}")
    if any(cluster.sampled for cluster in clusters):
        say("The typical rows of large clusters were chosen from a sample.")


def _numbers(means: Any) -> list[float | None]:
    return [mean if mean == mean else None for mean in means]


def _shares(shares: dict[str, float]) -> str:
    parts = [f"{text} {share:.0%}" for text, share in shares.items()]
    return ", ".join(parts[:_MOST_CATEGORIES] + ["..."] * (len(parts) > _MOST_CATEGORIES))
