"""Files past the limits, other layouts, and options that do not fit the file."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import agglo

FRAME = pd.DataFrame({"x": [1.5, 2, 7], "y": [4, 4, 1]})


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


FILES = {
    "xlsx": saved(FRAME.to_excel),
    "parquet": saved(FRAME.to_parquet),
    "npy": saved(lambda file: np.save(file, FRAME)),
}


def read(content, **options):
    return agglo.read_table(io.BytesIO(content), **options)


def test_a_gzip_bomb():
    with pytest.raises(agglo.InputError, match=r"would unpack to about [23]\.\d GB"):
        read(gzip.compress(bytes(1 << 24)) * 150)


def test_a_workbook_bomb():
    file = io.BytesIO(FILES["xlsx"])
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("xl/more.xml", "")
        archive.getinfo("xl/more.xml").file_size = 3 * 10**9
    with pytest.raises(agglo.InputError, match=r"would unpack to about 3\.0 GB"):
        read(file.getvalue())


def test_a_parquet_bomb():
    zeros = pa.table({name: np.zeros(10**6, np.int8) for name in "abcdefghij"})
    with pq.ParquetWriter(file := io.BytesIO(), zeros.schema) as writer:
        for _ in range(13):
            writer.write_table(zeros)
    with pytest.raises(agglo.InputError, match="would unpack"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"1," * 1_000_001, "1,000,000 columns"),
        (lambda: saved(lambda file: np.save(file, np.ones((1, 1_000_001), bool))), "columns"),
        (lambda: b"a,b\n" + b"1" * 64_000_001, "characters in a line"),
        (lambda: b"\n" * 100_000_001, "100,000,000 lines"),
    ],
)
def test_a_table_past_the_limits(make, message):
    with pytest.raises(agglo.InputError, match=f"passes the limit of .*{message}"):
        read(make())


def test_a_stray_cell_is_refused_only_on_the_sheet_that_is_read():
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Stray")):
        for row in FRAME.to_numpy().tolist():
            sheet.append(row)
    book["Stray"]["AB900000"] = "x"
    book.active["AB900000"].number_format = "0.0"  # formatted, but empty
    assert read(saved(book.save)).rows == 3
    with pytest.raises(agglo.InputError, match="7 values spread over 900,000 rows and 28 columns"):
        read(saved(book.save), sheet="Stray")


@pytest.mark.parametrize("source", [FRAME, pd.DataFrame({"read": [1]}), np.ones(3), None, b"t.csv"])
def test_what_is_no_file(source):
    with pytest.raises(agglo.InputError, match="a path or an open file"):
        agglo.read_table(source)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("xlsx", {"delimiter": ";"}),
        ("xlsx", {"encoding": "utf-8"}),
        ("parquet", {"header_rows": 0}),
        ("parquet", {"skip_rows": 1}),
        ("npy", {"decimal": ","}),
        ("npy", {"distances": True, "transpose": True}),
        ("npy", {"distances": True, "missing": "median"}),
    ],
)
def test_options_that_do_not_apply(form, options):
    with pytest.raises(agglo.InputError, match="does not apply"):
        read(FILES[form], **options)


def test_a_matrix_without_its_names():
    table = read(b",b,a\na,2,0\nb,0,2\n", distances=True, id=False)
    assert (table.names, table.values.tolist()) == (None, [[0, 2], [2, 0]])


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (b"Sales\n,x,y\n7,1.5,2\n8,1,2\n9,7,8\n\nCosts\n,x,y\n7,0.5,1\n8,1,4\n9,3,4\n", 7),
        (b"n,x,y\na,1.5,2\nb,1,2\nc,7,8\n\nn,u,v\na,0.5,1\nb,1,4\nc,3,4\n", 6),
        (b"land,2019,2020\na,1.5,2\nb,1,2\nc,3,3\nland,2019,2020\na,0.5,1\nb,1,4\n", 5),
    ],
)
def test_a_second_table(content, line):
    with pytest.raises(agglo.InputError, match=f"a second table starts at line {line}:"):
        read(content)


def test_rows_that_describe_the_columns():
    content = b",p,q\nday,1,1\nsite,gut,skin\na,0.5,9\nb,7.5,0.2\nc,1.5,1\n"
    with pytest.raises(agglo.InputError, match=r"starts at line 4 \('a'\), use --header-rows 3"):
        read(content)
    assert read(content, header_rows=3).names == list("abc")


@pytest.mark.parametrize(
    "top",
    [
        "#1.2\n2\t2\nName\tDescription\tp\tq\n",
        "#1.3\n2\t2\t1\t2\nid\tentrez\tp\tq\ncell\tna\tx\tx\ndose\tna\t5\t10\n",
    ],
)
def test_gct(top):
    table = read(f"{top}g1\t780\t1.5\t2\ng2\t15\t3\t4.5\n".encode())
    assert (table.names, table.columns) == (["g1", "g2"], ["p", "q"])
    assert table.values.tolist() == [[1.5, 2], [3, 4.5]]
