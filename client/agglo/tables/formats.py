"""Hand a file to the reader for its format. Content decides, never the name."""

from codecs import BOM_UTF8
from typing import BinaryIO
from zipfile import BadZipFile, ZipFile

from agglo.files import FilePath
from agglo.tables.arrays import read_matrix_market, read_npy, read_npz
from agglo.tables.grid import Grid, Hints, SparseGrid
from agglo.tables.limits import check_unpacked_size
from agglo.tables.sources import Source, open_source
from agglo.tables.wording import refuse_options
from agglo_kernels.errors import InputError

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


def read_grid(path: FilePath | BinaryIO, hints: Hints) -> Grid | SparseGrid:
    source = open_source(path)
    magic = source.head(32)
    if not magic:
        raise InputError("the file is empty")
    for start, what in _NOT_READ.items():
        if magic.startswith(start) and hints.encoding is None:
            raise InputError(f"the file is {what}")
    is_npz = magic.startswith(b"PK\x03\x04") and _holds_arrays(source)
    if magic.startswith(_WORKBOOKS) and not is_npz:
        from agglo.tables.workbook import read_workbook

        _refuse(hints, "a workbook", "delimiter", "encoding")
        return read_workbook(source, hints)
    if hints.sheet is not None:
        raise InputError("--sheet applies to workbooks, and this file is not one")
    if is_npz or magic.startswith(b"\x93NUMPY"):
        _refuse(hints, "a NumPy file", *_TEXT_OPTIONS, "decimal")
        return read_npz(source) if is_npz else read_npy(source)
    if magic.removeprefix(BOM_UTF8).lower().startswith(b"%%matrixmarket"):
        _refuse(hints, "Matrix Market", *_TEXT_OPTIONS, "decimal")
        return read_matrix_market(source)
    if magic.startswith(b"PAR1\x15"):
        from agglo.tables.parquet import read_parquet

        _refuse(hints, "Parquet", *_TEXT_OPTIONS)
        return read_parquet(source, hints)
    from agglo.tables.text import read_text

    return read_text(source, hints)


def _refuse(hints: Hints, form: str, *names: str) -> None:
    refuse_options(form, **{name: getattr(hints, name) for name in names})


def _holds_arrays(source: Source) -> bool:
    """Whether a zip archive is a .npz. Any archive is first checked for its unpacked size."""
    try:
        with source.open() as file, ZipFile(file) as archive:
            parts = archive.infolist()
    except (BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(
            f"the file is not a workbook or .npz that can be read ({error!s:.100})"
        ) from None
    check_unpacked_size(source.size(), sum(part.file_size for part in parts))
    return all(part.filename.endswith(".npy") for part in parts)
