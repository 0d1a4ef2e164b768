"""Matrix Market and .npz files."""

import gzip
import io

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import agglo

DENSE = np.array([[1, 0], [1.5, 0], [0, 9], [0.5, 8]])
BANNER = b"%%MatrixMarket matrix coordinate real general\n"


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def read(content, **options):
    return agglo.read_table(io.BytesIO(content), **options)


def npz(**changes):
    parts = {"format": "csr", "shape": (2, 2), "data": [1], "indices": [0], "indptr": [0, 1, 1]}
    return saved(np.savez, **parts | changes)


MARKET = saved(scipy.io.mmwrite, scipy.sparse.coo_array(DENSE))


@pytest.mark.parametrize(
    "content",
    [
        MARKET,
        gzip.compress(MARKET),
        MARKET.replace(b"real", b"integer"),
        b"\xef\xbb\xbf" + MARKET.replace(b"\n", b"\r\n") + b"\r\n",
        *(
            saved(scipy.sparse.save_npz, scipy.sparse.coo_matrix(DENSE).asformat(form))
            for form in ("csr", "csc", "coo", "bsr", "dia")
        ),
    ],
    ids=range(9),
)
def test_a_sparse_file_stays_sparse(content):
    table = read(content)
    assert isinstance(table.values, scipy.sparse.csr_array)
    assert (table.rows, table.values.toarray().tolist()) == (4, DENSE.tolist())
    assert table.report()[0].startswith("Read 4 rows x 2 features: sparse")
    assert (table.lookalike, table.dominant_column()) == (None, None)
    assert read(content, transpose=True).values.toarray().tolist() == DENSE.T.tolist()


@pytest.mark.parametrize("save", [scipy.io.mmwrite, np.savez_compressed])
def test_a_dense_array_in_these_formats(save):
    assert read(saved(save, DENSE)).values.tolist() == DENSE.tolist()


def test_columns_are_chosen_by_number():
    for options in {"columns": "2"}, {"exclude": "column 1"}:
        table = read(MARKET, **options)
        assert (table.columns, table.values.toarray().T.tolist()) == (["column 2"], [[0, 0, 9, 8]])


def test_sparse_distances():
    content = BANNER.replace(b"general", b"symmetric") + b"4 4 2\n2 1 0\n4 3 1.5\n"
    assert "--metric precomputed" in read(content).lookalike
    entries = read(content, distances=True).values.tocoo()
    assert list(zip(*entries.coords, entries.data, strict=True)) == [(0, 1, 0), (2, 3, 1.5)]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (BANNER + b"3000000000 2 1\n1 1 1\n", {}, "limit of 100,000,000 rows"),
        (BANNER + b"2 3000000000 1\n1 1 1\n", {}, "limit of 100,000,000 columns"),
        (BANNER + b"90000000 2 1\n1 1 1\n", {}, "100 rows for each value"),
        (BANNER + b"2 90000000 1\n1 1 1\n", {"transpose": True}, "100 rows for each value"),
        (BANNER + b"2 2 4000000000\n1 1 1\n", {}, "too short"),
        (BANNER.replace(b"coordinate", b"array") + b"90000 90000\n1\n", {}, "too short"),
        (BANNER + b"2 2 2\n1 1 1\n", {}, "damaged"),
        (BANNER + b"2 2 1\n3 1 1\n", {}, "damaged: Line 3"),
        (BANNER + b"2 2 1\n2 1 1,5\n", {}, "line 3"),
        (BANNER + b"2 2 1\n2 1 nan\n", {}, "row 2, column 1 is nan"),
        (BANNER.replace(b"real", b"complex") + b"2 2 1\n1 1 1 1\n", {}, "real numbers"),
        (BANNER + b"2 2 2\n1 2 1\n2 1 3\n", {"distances": True}, "--symmetrize"),
        (MARKET, {"distances": True}, "is square"),
        (MARKET, {"skip_rows": 2}, "--skip-rows does not apply"),
        (MARKET, {"weights": "1"}, "--weights does not apply"),
        (MARKET, {"missing": "median"}, "--missing does not apply"),
        (npz(shape=(2, 10**12)), {}, "limit of 100,000,000 columns"),
        (npz(indices=[7]), {}, "damaged"),
        (npz(data=np.array([{}])), {}, "pickled"),
        (saved(np.savez, x=DENSE, y=DENSE), {}, r"several arrays \(x, y\)"),
    ],
    ids=range(20),
)
def test_refusals(content, options, message):
    with pytest.raises(agglo.InputError, match=message):
        read(content, **options)
