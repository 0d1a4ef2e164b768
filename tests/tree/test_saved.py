import io
import json
import os
import stat
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

import agglo
from agglo.files import atomic_write, check_writable
from agglo_kernels.options import Options
from tests.tree.samples import chain, points

VERSION_1 = Path(__file__).with_name("version-1.tree")


def test_version_1_still_opens():
    """Never write this file again: it stands for the files that users have."""
    tree = agglo.load(VERSION_1)
    assert tree.linkage.tolist() == [[0, 1, 0.25, 2], [2, 3, 1.5, 3]]
    assert (tree.names, tree.columns) == (["a", "Zoë", "it's"], ["x", "y"])
    assert tree.options == Options("average", "minkowski", 3.0, "minmax", "cpu")
    assert tree.weights.tolist() == [1, 2, 0.5]
    assert tree.scaling.kind == "minmax"
    assert tree.scaling.apply(np.array([[3.0, 20.0]])).tolist() == [[0.5, 1.0]]


@pytest.mark.parametrize("scale", [None, "standard", "unit"])
def test_a_loaded_tree_answers_alike(tmp_path, scale):
    names = [f"{row}\0\n\udc80é" for row in range(30)]
    frame = pd.DataFrame(points("gaussian", 30), pd.Index(names, dtype=object), list("xyz"))
    tree = agglo.cluster(frame, scale=scale, weights=np.arange(1, 31))
    tree.save(tmp_path / "t")
    loaded = agglo.load(tmp_path / "t")
    assert np.array_equal(loaded.linkage, tree.linkage)
    assert np.array_equal(loaded.weights, tree.weights)
    assert (loaded.names, loaded.columns, loaded.options) == (names, list("xyz"), tree.options)
    assert np.array_equal(loaded.assign(frame, frame + 1, 5), tree.assign(frame, frame + 1, 5))
    assert np.array_equal(np.load(tmp_path / "t")["linkage"], tree.linkage)


def test_one_row(tmp_path):
    chain(1).save(tmp_path / "t")
    assert agglo.load(tmp_path / "t").rows == 1


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2.*upgrade"),
        ({"format": "other"}, "not a saved agglo tree"),
        ({"names": ["a"]}, "1 names"),
        ({"names": [1, 2, 3]}, "damaged"),
        ({"options": {"method": "best"}}, "unknown method"),
        (np.array([{}], object), "damaged"),
        (np.zeros(3), "shape"),
        (np.array([[0, 4, 1, 2], [2, 3, 1, 3.0]]), "does not exist yet"),
        (np.array([[0, 1, 1, 2], [1, 3, 1, 3.0]]), "twice"),
        (np.array([[0, 1, 1, 2], [2, 3, 1, 9.0]]), "add up"),
        (np.array([[0, 1, np.nan, 2], [2, 3, 1, 3]]), "not finite"),
        (("weights", npy(np.array([1, np.nan, 1]))), "weight nan"),
        (("spread", npy(np.array([1, 0.0]))), "damaged"),
        (("centre", npy(np.array([1, np.inf]))), "damaged"),
        (("linkage", npy(np.zeros((2, 4))).replace(b"(2, 4)", b"((2, 4")), "damaged"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, change, message):
    with ZipFile(VERSION_1) as source, ZipFile(tmp_path / "t", "w") as target:
        members = {name: source.read(name) for name in source.namelist()}
        if isinstance(change, dict):
            members["header.json"] = json.dumps(json.loads(members["header.json"]) | change)
        elif isinstance(change, tuple):
            members[f"{change[0]}.npy"] = change[1]
        else:
            members["linkage.npy"] = npy(change)
        for name, content in members.items():
            target.writestr(name, content)
    with pytest.raises(agglo.InputError, match=message):
        agglo.load(tmp_path / "t")


def test_damage_is_noticed_or_harmless(tmp_path):
    whole, expected = VERSION_1.read_bytes(), agglo.load(VERSION_1)
    for place in range(len(whole)):
        (tmp_path / "t").write_bytes(whole[:place] + bytes([whole[place] ^ 9]) + whole[place + 1 :])
        try:
            tree = agglo.load(tmp_path / "t")
        except agglo.InputError:
            continue
        assert np.array_equal(tree.linkage, expected.linkage)
        assert np.array_equal(tree.weights, expected.weights)
        assert tree.names == expected.names


def test_files_that_are_no_tree(tmp_path):
    (tmp_path / "half").write_bytes(VERSION_1.read_bytes()[:500])
    (tmp_path / "empty").touch()
    for name in ("half", "empty", "absent", "."):
        with pytest.raises(agglo.InputError, match="cannot load"):
            agglo.load(tmp_path / name)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "t").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "t") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (tmp_path / "t").touch(0o600)
    (tmp_path / "link").symlink_to("t")
    with atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "t").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "t").stat().st_mode) == 0o600


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        chain(3).save(tmp_path / "pipe")
        (tmp_path / "t").write_bytes(reader.read())
    assert agglo.load(tmp_path / "t").rows == 3


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("no/t", "no folder")])
def test_places_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(agglo.InputError, match=message):
        check_writable(tmp_path / name)


def test_a_tree_of_a_table_remembers_its_file(client):
    table = agglo.read_table(BytesIO(b"town,x\na,1\nb,\nc,4\n"), missing="drop-rows")
    for tree in (agglo.cluster(table), client.cluster(table), client.submit(table).result()):
        assert tree.source[:3] == ("town", [1], ["b"])
