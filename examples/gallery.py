"""Draw the manual's pictures from the demo's table: python examples/gallery.py docs/images"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from demo import write_shops

import agglo


def main(folder: Path) -> None:
    with TemporaryDirectory() as scratch:
        write_shops(Path(scratch, "shops.csv"))
        shops = agglo.read_table(Path(scratch, "shops.csv"))
    tree = agglo.cluster(shops, scale="standard").optimal_order(shops)
    folder.mkdir(parents=True, exist_ok=True)
    tree.plot(folder / "dendrogram.png", k=4, title="Forty shops")
    tree.scatter(shops, folder / "scatter.png", k=4, title="Forty shops")
    tree.heatmap(shops, folder / "heatmap.png", k=4, title="Forty shops")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output"))
