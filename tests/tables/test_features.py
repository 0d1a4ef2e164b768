"""Labels and numbers beside embeddings are no features, and long integers keep their digits."""

import io
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import agglo

VECTORS = np.random.default_rng(0).normal(size=(4, 8)).round(5)
TOKENS = [120, 7, 3000, 45]
TIMES = [1_700_000_000_000_000_000 + offset for offset in (1, 100, 130, 5000)]


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "heading",
    ["label", "Class", "target", "true_label", "cluster", "cluster k=2", "cluster height=1.5"],
)
def test_class_labels_are_left_out_unless_asked_for(read, heading):
    content = f"x,{heading}\n1.5,2\n2.5,-1\n3.5,\n4.5,0\n"
    table = read(content)
    assert (table.columns, table.names) == (["x"], None)
    assert f"{heading} (class label)" in repr(table)
    assert read(content, columns=["x", heading], missing="median").columns == ["x", heading]


@pytest.mark.parametrize(
    ("heading", "last"),
    [("class size", 9), ("sales target", 9), ("cluster_7", 9), ("classes", 9), ("target", 9.5)],
)
def test_measurements_are_not_taken_for_labels(read, heading, last):
    assert read(f"x,{heading}\n1.5,20\n2.5,4\n3.5,{last}\n").columns == ["x", heading]


def test_a_summary_gives_only_its_centres(read):
    assert read("cluster,size,typical,x\n0,20,7,1.5\n1,4,2,2.5\n").columns == ["x"]


def lines(header, cell):
    return header + "".join(f"\n{n},{cell(v)}" for n, v in zip(TOKENS, VECTORS, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        parquet(n_tokens=TOKENS, embedding=VECTORS.tolist()),
        lines("n_tokens,embedding", lambda vector: f'"{vector.tolist()}"'),
        lines("n_tokens,embedding", lambda vector: f'"{vector}"'),
        lines(
            "n_tokens," + ",".join(f"embedding_{place}" for place in range(8)),
            lambda vector: ",".join(map(str, vector)),
        ),
    ],
    ids=["Parquet", "JSON lists", "NumPy lists", "numbered columns"],
)
def test_numbers_beside_embeddings_are_left_out_unless_asked_for(read, content):
    table = read(content)
    assert table.values.tolist() == VECTORS.tolist()
    assert "n_tokens (beside embedding)" in repr(table)
    assert read(content, columns="Embedding").values.tolist() == VECTORS.tolist()
    assert read(content, columns="embedding,n_tokens").values[:, -1].tolist() == TOKENS
    assert read(content, exclude="embedding").columns == ["n_tokens"]


def test_faulty_embeddings_do_not_leave_the_numbers_beside_them(read):
    content = parquet(n_tokens=TOKENS, embedding=[None, *VECTORS[1:].tolist()])
    assert read(content, missing="drop-rows").values.tolist() == VECTORS[1:].tolist()
    with pytest.raises(agglo.InputError, match="not equally long"):
        read(parquet(n_tokens=TOKENS, embedding=[[0.5], *VECTORS[1:].tolist()]))


def exact(table):
    return np.vectorize(lambda a, b: int(a) + int(b), [object])(table.values, table.remainders)


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "t\n" + "\n".join(map(str, TIMES)),
        "t;note\n" + "\n".join(f"{time:_}.0;a".replace("_", " ") for time in TIMES),
        parquet(t=TIMES),
        parquet(t=[[time] for time in TIMES]),
        npy(np.array(TIMES)),
    ],
    ids=["text", "grouped digits", "Parquet", "Parquet lists", "npy"],
)
def test_long_integers_keep_every_digit(read, content):
    assert exact(read(content))[:, 0].tolist() == TIMES
    assert exact(read(content, transpose=True)).tolist() == [TIMES]


def test_a_long_integer_far_down(read):
    content = "x,t\n" + "0.5,7\n" * 500 + f"0.5,{-TIMES[0]}\n"
    assert exact(read(content))[-2:, 1].tolist() == [7, -TIMES[0]]


def test_long_integers_among_gaps(read):
    content = f"x,t\n5,{TIMES[0]}\n,{TIMES[1]}\n9,NA\n2,{TIMES[2]}\n"
    assert exact(read(content, missing="drop-rows")).tolist() == [[5, TIMES[0]], [2, TIMES[2]]]
    assert exact(read(content, missing="median"))[2].tolist() == [9, TIMES[1]]
    assert read(f"x,t\n5,{TIMES[0]}\n9,NA\n", missing="drop-columns").remainders is None
    assert read(f"x,t\n1e23,{2**60}\n2,3\n").remainders is None


def test_nanosecond_timestamps_without_pandas():
    times = pa.array(TIMES, pa.timestamp("ns"))
    nested = pa.StructArray.from_arrays([times], ["at"])
    content = parquet(
        name=list("abcd"), at=times, took=pa.array(TIMES, pa.duration("ns")), event=nested, x=TOKENS
    )
    script = """
import sys
class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoPandas())
import agglo
print(agglo.read_table("-").columns)
"""
    run = subprocess.run([sys.executable, "-c", script], input=content, capture_output=True)
    assert run.stdout.strip() == b"['x']", run.stderr
