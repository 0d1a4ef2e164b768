"""Hand a file to the reader for its format. Content decides, never the name."""

from typing import BinaryIO

import numpy as np

from agglo.files import FilePath
from agglo.tables.grid import Column, Grid, Hints
from agglo.tables.sources import Source, open_source
from agglo_kernels.errors import InputError
from agglo_kernels.memory import require_memory

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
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
    magic = source.head(8)
    if not magic:
        raise InputError("the file is empty")
    for start, what in _NOT_READ.items():
        if magic.startswith(start) and hints.encoding is None:
            raise InputError(f"the file is {what}")
    if magic.startswith(_WORKBOOKS):
        from agglo.tables.workbook import read_workbook

        return read_workbook(source, hints)
    if hints.sheet is not None:
        raise InputError("--sheet applies to workbooks, and this file is not one")
    if magic.startswith(b"\x93NUMPY"):
        return _read_array(source)
    if magic.startswith(b"PAR1\x15"):
        from agglo.tables.arrow import read_parquet

        return read_parquet(source)
    from agglo.tables.text import read_text

    return read_text(source, hints)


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
    require_memory(8 * array.size, "the array as float64")
    block = np.array(array.reshape(len(array), -1), np.float64, order="C")
    columns = [Column("", place, numbers=numbers) for place, numbers in enumerate(block.T)]
    return Grid(columns, np.arange(1, len(block) + 1), "row", only_features=True)
