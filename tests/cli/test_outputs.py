"""Each output has the format that its name says, and names stay text in all of them."""

import csv
import gzip
import io
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import agglo
from agglo.cli.main import main

NAMES = ["0001", "=1+1", "a\r=2+2", "b\tc;=3", "<r>Zoë 東</r>"]
READERS = {
    "csv": pd.read_csv,
    "csv.gz": pd.read_csv,
    "tsv": pd.read_table,
    "TSV.GZ": pd.read_table,
    "xlsx": partial(pd.read_excel, engine="openpyxl"),
    "parquet": pd.read_parquet,
}


@pytest.fixture
def names(cli):
    pd.DataFrame({"=name": NAMES, "x": [0, 1, 10, 12, 50]}).to_parquet("names")


@pytest.mark.parametrize("suffix", READERS)
def test_tables(cli, suffix):
    outputs = f"-o L.{suffix} --summary S.{suffix} --linkage-out Z.{suffix}"
    assert cli(f"cluster shops.csv --height 2 --min-size 2 {outputs} --save T").status == 0
    read = READERS[suffix]
    assert read(f"L.{suffix}")["cluster"].fillna(-1).tolist() == [0, 0, 1, 1, -1]
    assert read(f"S.{suffix}")["y"].tolist() == [0.5, 11]
    linkage = read(f"Z.{suffix}", **({} if suffix == "parquet" else {"header": None}))
    assert np.allclose(linkage, agglo.load("T").linkage, rtol=1e-15)


def test_compressed_newick_and_page(cli):
    cli("cluster shops.csv --newick t.nwk.gz --html t.html.gz")
    assert gzip.decompress(Path("t.nwk.gz").read_bytes()).endswith(b";\n")
    assert gzip.decompress(Path("t.html.gz").read_bytes()).startswith(b"<!")


@pytest.mark.parametrize(
    "option",
    ["-o a.json", "-o a.csv.bz2", "--summary a.xls", "--linkage-out a.npy", "--newick a.nex",
     "--save a.csv", "--save a.tree.gz", "--html a.pdf", "--plot a.svg.gz"],
)  # fmt: skip
def test_another_format_is_refused_before_the_file_is_read(cli, option):
    assert "the name must end in" in cli(f"cluster absent.csv {option}").error


def test_too_many_rows_for_a_sheet(cli, monkeypatch):
    monkeypatch.setattr(agglo, "cluster", None)
    np.save("long.npy", np.arange(1_048_576.0))
    assert "a sheet holds 1,048,575 rows" in cli("cluster long.npy -o a.xlsx").error


@pytest.mark.parametrize(("suffix", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_a_name_is_one_cell_of_text(cli, names, suffix, delimiter):
    run = cli(f"cluster names -k 5 -o L.{suffix} --summary S.{suffix} --follow")
    for path, column in ((f"L.{suffix}", 0), (f"S.{suffix}", 2)):
        with Path(path).open(newline="", encoding="utf-8") as file:
            cells = [row[column] for row in csv.reader(file, delimiter=delimiter)]
        assert cells[1:] == [name.replace("=1", "'=1") for name in NAMES]
    assert "\r" not in run.err


def test_typed_formats_keep_names_as_they_are(cli, names):
    cli("cluster names -k 5 -o L.xlsx --summary S.parquet")
    assert {cell.data_type for cell in openpyxl.load_workbook("L.xlsx").active["A"]} == {"s"}
    assert agglo.read_table("L.xlsx", columns="cluster", id="=name").names == NAMES
    assert pd.read_parquet("S.parquet")["typical"].tolist() == NAMES


def test_jobs_write_utf_8_to_any_standard_output(cli, names, server_address, monkeypatch):
    job = cli(f"jobs submit names --server {server_address}").out.strip()
    cli(f"jobs cut {job} -k 2 -o L.parquet --server {server_address}")
    assert pd.read_parquet("L.parquet")["cluster"].tolist() == [0, 0, 0, 0, 1]
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["jobs", "watch", job, "--server", server_address]) == 0
    assert "Zoë 東" in out.buffer.getvalue().decode()
