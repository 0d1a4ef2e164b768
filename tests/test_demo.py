import csv
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


def run_example(name, folder):
    command = [sys.executable, EXAMPLES / name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_the_demo_shows_merges_finds_the_kinds_and_stops_its_server(tmp_path):
    done = run_example("demo.py", tmp_path)
    assert re.findall(r"^#(\d+) ", done.stderr, re.MULTILINE) == [str(n) for n in range(1, 40)]

    with (tmp_path / "demo-output/labels.csv").open() as file:
        found = {(row["Shop"].split()[0], row["cluster"]) for row in csv.DictReader(file)}
    assert sorted(label for _, label in found) == ["0", "1", "2", "3"]
    assert (tmp_path / "demo-output/dendrogram.png").read_bytes().startswith(b"\x89PNG")

    port = int(re.search(r"listening on 127\.0\.0\.1:(\d+)", done.stdout)[1])
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port), timeout=5)


def test_the_gallery_draws_its_pictures(tmp_path):
    run_example("gallery.py", tmp_path)
    drawn = sorted(path.stem for path in tmp_path.glob("demo-output/*.png"))
    assert drawn == ["dendrogram", "heatmap", "modules", "scatter", "scores"]
