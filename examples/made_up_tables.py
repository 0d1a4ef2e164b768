"""Write the tables of the walk-throughs: python examples/made_up_tables.py [FOLDER]"""

import csv
import sys
from pathlib import Path

import numpy as np

SEGMENTS = ((25, 26, 78), (45, 27, 20), (43, 55, 50), (32, 87, 82), (44, 88, 17))
MINUTES = (0, 15, 30, 60, 120, 240)


def write(path: Path, *rows: object) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def write_customers(path: Path, first: int, count: int) -> None:
    """Five kinds of customer, by age, income and spending. The young buy online more often."""
    random = np.random.default_rng(first)
    figures = np.rint(random.normal(random.choice(SEGMENTS, count), (4, 6, 6))).astype(int).tolist()
    rows = [
        (f"C{number:04}", "web" if random.random() < (55 - age) / 30 else "shop", age, *rest)
        for number, (age, *rest) in enumerate(figures, first)
    ]
    write(path, ("customer", "channel", "age", "income", "spending"), *rows)


def write_genes(folder: Path) -> None:
    """Five modules of genes that answer two kinds of stress in their own ways."""
    random = np.random.default_rng(0)
    samples = [(f"{kind} {time}", kind, time) for kind in ("heat", "salt") for time in MINUTES]
    early, late, none = np.array([0, 2, 3, 1.5, 0.5, 0]), np.linspace(0, 3, 6), np.zeros(6)
    shapes = [(early, none), (none, early), (late, late), (-early, -early), (none, -late)]
    rows = []
    for number, module in enumerate(random.choice(5, 400, p=(0.3, 0.15, 0.2, 0.25, 0.1))):
        levels = np.concatenate(shapes[module]) * random.uniform(0.6, 1.5) + random.uniform(4, 10)
        role = ("chaperone", "transport", "other", "ribosome", "other")[module]
        role = role if random.random() < 0.7 else "other"
        rows.append((f"g{number:03}", role, *random.normal(levels, 0.4).round(2)))
    write(folder / "genes.csv", ("gene", "role", *(name for name, *_ in samples)), *rows)
    write(folder / "samples.csv", ("sample", "stress", "minutes"), *samples)


def write_tables(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_customers(folder / "customers.csv", 1, 200)
    write_customers(folder / "new.csv", 201, 4)
    write_genes(folder)


if __name__ == "__main__":
    write_tables(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
