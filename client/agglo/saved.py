"""The saved form of a tree: a NumPy archive of plain arrays and a JSON header, with no pickle.

docs/trees.md states the format. Every version ever written must stay readable.
"""

import json
import sys
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np

from agglo.files import FilePath, atomic_write
from agglo.source import Source
from agglo.tree_data import TreeData
from agglo_kernels.analysis.nodes import check_linkage
from agglo_kernels.errors import InputError
from agglo_kernels.options import SCALES, Options
from agglo_kernels.runtime.arrays import Floats
from agglo_kernels.scaling import Scaling

FORMAT = "agglo-tree"
VERSION = 1
_ALWAYS = ("method", "metric", "p", "scale", "device")  # other options are written only if set

AnyTree = TypeVar("AnyTree", bound=TreeData)


def write_tree(tree: TreeData, path: FilePath, cut: dict[str, Any]) -> None:
    labels = tree._one_cut(cut) if cut else None  # so that no tree remembers an impossible cut
    header = {
        "format": FORMAT,
        "version": VERSION,
        "options": {
            name: value
            for name, value in vars(tree.options).items()
            if name in _ALWAYS or value != getattr(Options, name)
        },
        "algorithm": tree.algorithm,
        "weighted": tree.weights is not None,
        "scaling": tree.scaling and tree.scaling.kind,
        "names": None if tree.names is None else list(map(str, tree.names)),
        "columns": None if tree.columns is None else list(map(str, tree.columns)),
    }
    arrays: dict[str, Any] = {"linkage": tree.linkage}
    if tree.source != Source():
        header["source"] = tree.source._asdict()
    if "labels" in cut:
        arrays["labels"] = labels
    elif cut:  # JSON has no infinity
        header["cut"] = {
            name: min(float(value), sys.float_info.max) if name == "height" else int(value)
            for name, value in cut.items()
        }
    if tree.weights is not None:
        arrays["weights"] = tree.weights
    if tree.scaling is not None:
        arrays |= {"centre": tree.scaling.centre, "spread": tree.scaling.spread}
    with atomic_write(path) as file, ZipFile(file, "w") as archive:
        with archive.open("header.json", "w", force_zip64=True) as member:
            member.write(json.dumps(header).encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, "<f8"), allow_pickle=False)


def read_tree(path: FilePath, kind: type[AnyTree]) -> AnyTree:
    try:
        with ZipFile(path) as archive:
            # Members are stored, not compressed, so none can outgrow the file.
            if sum(member.file_size for member in archive.infolist()) > Path(path).stat().st_size:
                raise BadZipFile
            return _tree_in(archive, kind)
    except InputError as error:
        problem = str(error)
    except OSError as error:
        problem = error.strerror or str(error)
    except Exception:  # the parsers of ZIP, JSON and array headers each have errors of their own
        problem = "it is not a saved agglo tree, or it is damaged"
    raise InputError(f"cannot load {path}: {problem}")


def _tree_in(archive: ZipFile, kind: type[AnyTree]) -> AnyTree:
    header = json.loads(archive.read("header.json"))
    if header["format"] != FORMAT:
        raise ValueError
    if header["version"] != VERSION:
        raise InputError(
            f"it has format version {header['version']!r:.20}, and this release of agglo reads "
            f"version {VERSION}: upgrade agglo"
        )
    options = Options(**header["options"])
    options = replace(options, categorical=options.resolved().categorical)
    scaling = None
    if header["scaling"] is not None:
        scaling = Scaling(header["scaling"], _array(archive, "centre"), _array(archive, "spread"))
        _check_scaling(scaling, header["columns"])
    tree = kind(
        _array(archive, "linkage"),
        names=_texts(header["names"]),
        columns=_texts(header["columns"]),
        options=options,
        scaling=scaling,
        weights=_array(archive, "weights") if header["weighted"] else None,
        algorithm=_texts(header.get("algorithm")) or (),
    )
    check_linkage(tree.linkage)
    tree.source = Source(**header.get("source", {}))
    _check_source(tree.source, tree.rows)
    tree.saved_cut = header.get("cut", {})
    if "labels.npy" in archive.namelist():
        tree.saved_cut = {"labels": _array(archive, "labels").astype(np.int64)}
    if tree.saved_cut != {}:
        tree._one_cut(tree.saved_cut)
    return tree


def _check_source(source: Source, rows: int) -> None:
    dropped, names = list(source.dropped), _texts(source.dropped_names)
    _texts([text for text in (source.id, source.missing) if text is not None])
    if not all(type(row) is int and 0 <= row < rows + len(dropped) for row in dropped):
        raise ValueError
    if dropped != sorted(set(dropped)) or (names is not None and len(names) != len(dropped)):
        raise ValueError


def _check_scaling(scaling: Scaling, columns: Any) -> None:
    centre, spread = scaling.centre, scaling.spread
    width = 0 if scaling.kind == "unit" else len(columns or centre)
    if scaling.kind not in SCALES or not centre.shape == spread.shape == (width,):
        raise ValueError
    if not (np.isfinite(centre) & np.isfinite(spread) & (spread > 0)).all():
        raise ValueError


def _array(archive: ZipFile, name: str) -> Floats:
    """Reads the bytes that are there, not as many as a damaged array header may claim."""
    with BytesIO(archive.read(f"{name}.npy")) as member:  # whole, so its checksum is tested
        np.lib.format.read_magic(member)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype != "<f8":
            raise ValueError
        values = np.frombuffer(member.read(), dtype)
    return values.reshape(shape, order="F" if fortran_order else "C").astype(np.float64)


def _texts(value: Any) -> list[str] | None:
    if value is not None and not (isinstance(value, list) and set(map(type, value)) <= {str}):
        raise ValueError
    return value
