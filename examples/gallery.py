"""Draw the manual's pictures from made-up tables: python examples/gallery.py docs/images"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from demo import write_shops
from made_up_tables import MINUTES, write_tables

import agglo


def main(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        write_shops(Path(scratch, "shops.csv"))
        shops = agglo.read_table(Path(scratch, "shops.csv"))
        write_tables(Path(scratch))
        customers = agglo.read_table(Path(scratch, "customers.csv"))
        genes = agglo.read_table(Path(scratch, "genes.csv"), keep_cells=True)
    tree = agglo.cluster(shops, scale="standard").optimal_order(shops)
    folder.mkdir(parents=True, exist_ok=True)
    tree.plot(folder / "dendrogram.png", k=4, title="Forty shops")
    tree.scatter(shops, folder / "scatter.png", k=4, title="Forty shops")
    tree.heatmap(shops, folder / "heatmap.png", k=4, title="Forty shops")

    scores = agglo.cluster(customers, scale="standard").scores(customers, range(2, 8))
    scores.plot(folder / "scores.png", dpi=100)
    tree = agglo.cluster(genes, metric="correlation").optimal_order(genes)
    tree.heatmap(
        genes,
        folder / "modules.png",
        labels=tree.dynamic_cut(genes, min_size=20),
        title="Stress response",
        z_score=True,
        limits=(-2, 2),
        gaps=True,
        row_annotations=["role"],
        column_annotations={"stress": ["heat"] * 6 + ["salt"] * 6, "minutes": MINUTES * 2},
        column_order="given",
        column_gaps=[6],
        size=(7, 7.5),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output"))
