"""Hand a file to the reader for its format. Content decides, never the name."""

from typing import BinaryIO

import numpy as np

from agglo.files import FilePath
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.integers import large_columns
from agglo.tables.limits import MAX_COLUMNS, check_count
from agglo.tables.sources import Source, open_source
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.memory import require_memory

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TEXT_OPTIONS = ("header_rows", "skip_rows", "delimiter", "encoding")
_NOT_READ: dict[bytes | tuple[bytes, ...], str] = {
    b"\x80": "a pickle, which could run code and is never read",
    b"BZh91AY": "compressed with bzip2; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\x89HDF": "an HDF5 file; save the table as CSV, Parquet or .npy",
    b"ARROW1": "a Feather file; save the table as Parquet",
    (b"[[", b"[{", b'{"', b"[\n", b"[\r", b"{\n", b"{\r"): "JSON; save the table as CSV",
    (b"<?xml", b"<html", b"<!DOCT", b"<table"): "XML or HTML; save the table as CSV or xlsx",
}


def read_grid(path: FilePath | BinaryIO, hints: Hints) -> Grid:
    source = open_source(path)
    magic = source.head(16)
    if not magic:
        raise InputError("the file is empty")
    for start, what in _NOT_READ.items():
        if magic.startswith(start) and hints.encoding is None:
            raise InputError(f"the file is {what}")
    if magic.lower().startswith(b"%%matrixmarket"):
        raise InputError(
            "the file is in Matrix Market format, which agglo does not read; if its rows are "
            "observations, cluster them in Python with agglo.cluster(scipy.io.mmread(FILE))"
        )
    if magic.startswith(_WORKBOOKS):
        from agglo.tables.workbook import read_workbook

        _refuse_options(hints, "a workbook", "delimiter", "encoding")
        return read_workbook(source, hints)
    if hints.sheet is not None:
        raise InputError("--sheet applies to workbooks, and this file is not one")
    if magic.startswith(b"\x93NUMPY"):
        _refuse_options(hints, "a .npy array", *_TEXT_OPTIONS, "decimal")
        return _read_array(source)
    if magic.startswith(b"PAR1\x15"):
        from agglo.tables.parquet import read_parquet

        _refuse_options(hints, "Parquet", *_TEXT_OPTIONS)
        return read_parquet(source)
    from agglo.tables.text import read_text

    return read_text(source, hints)


def _refuse_options(hints: Hints, form: str, *names: str) -> None:
    for name in names:
        if getattr(hints, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {form}: leave it out")


def _read_array(source: Source) -> Grid:
    try:
        with source.open() as file:
            array = np.load(file, allow_pickle=False)
    except (ValueError, EOFError, SyntaxError) as error:
        if "allow_pickle" in str(error):
            raise InputError("the array holds pickled objects, which are never read") from None
        raise InputError(f"the .npy file is damaged: {error!s:.200}") from None
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise InputError(
            f"expected a table of real numbers, not an array of {array.dtype!s:.80} "
            f"with shape {array.shape}"
        )
    array = array.reshape(len(array), -1)
    check_count(array.shape[1], MAX_COLUMNS, "columns")
    require_memory(8 * array.size, "the array as float64")
    block = np.array(array, np.float64, order="C")
    columns = [Column("", place, numbers=numbers) for place, numbers in enumerate(block.T)]
    if array.dtype.kind in "iu":
        for place in large_columns(block):
            columns[place].text = array[:, place].astype(np.dtypes.StringDType())
    return Grid(columns, np.arange(1, len(block) + 1), "row", only_features=True)
