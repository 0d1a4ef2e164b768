"""Files of edges between a table's rows."""

import numpy as np
import pytest
import scipy.sparse

import agglo
from agglo.tables.edges import read_edges

WORDS = "name,x\nant,1.5\nbee,2\ncat,9\ndog,4\n"
NUMBERS = "id,x\n40,1.5\n3,2\n1,9\n25,4\n"
UNNAMED = "x\n1.5\n2\n9\n4\n"


@pytest.fixture
def edges(read, tmp_path):
    def edges(table, content, **options):
        (tmp_path / "edges").write_text(content)
        return read_edges(tmp_path / "edges", read(table, **options))[0].tolist()

    return edges


@pytest.mark.parametrize(
    ("table", "content"),
    [
        (WORDS, "ant bee\ndog bee\n"),
        (WORDS, "from,to,length\nant,bee,0.5\ndog,bee,2\n"),
        (WORDS, ",from,to\n0,ant,bee\n1,dog,bee\n"),
        (WORDS, "Borders\nfrom\tto\nant\tbee\n\ndog\tbee\n\nSource: a map\n"),
        (WORDS, "1,2\n4,2\n"),
        (NUMBERS, "40,3\n25,3\n"),
        (UNNAMED, "# Nodes: 4\n# From\tTo\n1\t2\n4\t2\n"),
        (UNNAMED, "0 1\n3 1\n"),
    ],
)
def test_edges_by_name_or_number(edges, table, content):
    assert edges(table, content) == [[0, 1], [3, 1]]


def test_edges_to_dropped_rows_are_left_out(edges):
    table = WORDS.replace("bee,2", "bee,")
    assert edges(table, "ant,bee\ndog,ant\ncat,dog\n", missing="drop-rows") == [[2, 0], [1, 2]]


def test_a_sparse_matrix_of_edges(read, tmp_path):
    scipy.sparse.save_npz(tmp_path / "g.npz", scipy.sparse.csr_array(np.eye(4, k=2)))
    assert read_edges(tmp_path / "g.npz", read(WORDS))[0].tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize(
    ("table", "content", "message"),
    [
        (WORDS, "ant,bee\nbee,cow\n", "line 2, column 2: 'cow' names no row"),
        (WORDS, "cow,bee\nbee,ant\n", "line 1, column 1: 'cow' names no row"),
        (WORDS, "cow,pig\npig,hen\nhen,ant\n", "line 1, column 1: 'cow' names no row"),
        (WORDS + "eel,1\nfox,1\nbee,7\n", "ant,bee\n", "'bee' names several rows"),
        (NUMBERS, "40,3\n2,3\n", "'2' names no row"),
        (UNNAMED, "ant,bee\n", "the table has no names"),
        (UNNAMED, "1,2\n2,5\n", "'5' is neither .* from 1 to 4"),
        (UNNAMED, "0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n", "looks like a matrix"),
        (WORDS, "ant\nbee\n", "two names"),
    ],
)
def test_faulty_edges(edges, table, content, message):
    with pytest.raises(agglo.InputError, match=message):
        edges(table, content)
