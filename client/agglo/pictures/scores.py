"""The scores of several cuts, each against k."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from agglo.files import FilePath
from agglo.pictures import figures
from agglo.pictures.colouring import PALETTE
from agglo.scores import CutScores

_HEADINGS = {
    "gap": "Gap between merges",
    "silhouette": "Silhouette",
    "calinski_harabasz": "Calinski-Harabasz",
    "largest": "Largest cluster",
}


def plot_scores(
    scores: Sequence[CutScores],
    path: FilePath | None = None,
    *,
    title: str | None = None,
    size: Sequence[float] | None = None,
    dpi: float | None = None,
) -> list[Axes]:
    """A panel for each score that applies."""
    figures.check_size(size, dpi)
    scores = sorted(scores, key=lambda score: score.k)
    panels = {
        name: known
        for name in _HEADINGS
        if (known := [s for s in scores if getattr(s, name) not in (None, math.inf)])
    }
    figure = figures.new_figure(
        path, (6.5, 1.2 + 1.35 * len(panels)) if size is None else size, dpi
    )
    axes = list(figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0])
    for ax, (name, known) in zip(axes, panels.items(), strict=True):
        _draw_panel(ax, name, known)
    axes[-1].yaxis.set_major_formatter(PercentFormatter(1))
    axes[-1].set_ylim(0, 1.08)
    axes[-1].xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    axes[-1].set_xlabel("Clusters (k)", fontsize=9)
    figures.add_heading(
        axes[0],
        "Choosing k" if title is None else title,
        "silhouettes from a sample" * any(score.sampled for score in scores),
        "orange marks the best of each score",
        "hollow points are lopsided cuts" * any(score.lopsided for score in scores),
    )
    figures.save(axes[0], path, dpi)
    return axes


def _draw_panel(ax: Axes, name: str, scores: list[CutScores]) -> None:
    ks, values = [score.k for score in scores], [getattr(score, name) for score in scores]
    colours = [PALETTE[name != "largest" and value == max(values)] for value in values]
    fills = ["white" if s.lopsided else colour for s, colour in zip(scores, colours, strict=True)]
    ax.plot(ks, values, color=PALETTE[0], linewidth=1.2)
    ax.scatter(ks, values, s=30, facecolors=fills, edgecolors=colours, zorder=3)
    ax.set_ylabel(_HEADINGS[name], fontsize=8.5)
    ax.margins(y=0.2)
    ax.grid(color="#eceef1")
    figures.lighten_frame(ax, "left", "bottom")
