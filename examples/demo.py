"""Cluster a small table on a server as the merges arrive: python examples/demo.py [FOLDER]"""

import csv
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

COLUMNS = ("Visitors a day", "Basket value", "Floor area", "Staff", "Online share")
KINDS_OF_SHOP = {  # how many there are, and their typical figures
    "Kiosk": (11, (900, 6, 30, 3, 4)),
    "Boutique": (9, (120, 95, 110, 5, 30)),
    "Market": (12, (1500, 32, 900, 28, 10)),
    "Depot": (8, (350, 120, 1900, 20, 48)),
}


def write_shops(path: Path) -> None:
    """Made-up shops of four kinds, in no order. The clustering sees only their numbers."""
    random = np.random.default_rng(4)
    shops = [
        [f"{kind} {number}", *np.rint(typical * random.lognormal(0, 0.2, 5)).astype(int)]
        for kind, (count, typical) in KINDS_OF_SHOP.items()
        for number in range(1, count + 1)
    ]
    random.shuffle(shops)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("Shop", *COLUMNS), *shops])


@contextmanager
def running_server() -> Iterator[str]:
    """The address of a new server on a free loopback port, which stops when the block ends."""
    print("$ agglo-server --listen 127.0.0.1:0", flush=True)
    command = [sys.executable, "-m", "agglo_server", "--listen", "127.0.0.1:0"]
    with (
        TemporaryDirectory() as state,
        subprocess.Popen(
            [*command, "--state-dir", state], stderr=subprocess.PIPE, text=True
        ) as server,
    ):
        try:
            for line in server.stderr:
                print(line, end="", flush=True)
                if found := re.search(r"listening on ([\d.:]+)", line):
                    yield found[1]
                    return
            sys.exit("The server did not start.")
        finally:
            server.terminate()
            server.communicate()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    table = folder / "shops.csv"
    write_shops(table)
    outputs = {"-o": "labels.csv", "--plot": "dendrogram.png", "--html": "tree.html"}
    with running_server() as address:
        arguments = [
            "cluster",
            str(table),
            "--server",
            address,
            "--scale",
            "standard",
            "-k",
            "4",
            "--follow",
        ]
        for option, name in outputs.items():
            arguments += [option, str(folder / name)]
        print(f"\n$ agglo {shlex.join(arguments)}", flush=True)
        if status := subprocess.call([sys.executable, "-m", "agglo", *arguments]):
            sys.exit(status)
    print(f"\nThe server has stopped. In {folder}/ are {', '.join(outputs.values())}.")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo-output"))
