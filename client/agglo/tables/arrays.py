"""Bare matrices, without names: .npy, .npz and Matrix Market."""

import io
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import BadZipFile

import numpy as np

from agglo.tables.grid import Column, Grid, SparseGrid
from agglo.tables.integers import large_columns
from agglo.tables.limits import MAX_COLUMNS, check_count, check_sparse_shape
from agglo.tables.sources import Source
from agglo.tables.wording import listed
from agglo_kernels.errors import InputError
from agglo_kernels.runtime.arrays import Array
from agglo_kernels.runtime.memory import require_memory

_COMMENTS = re.compile(rb"(?:\s*%.*\n)*+").match
_INTEGER_BANNER = re.compile(rb"\A(\S+[ \t]+\S+[ \t]+\S+[ \t]+)integer", re.IGNORECASE)
_DAMAGE = (ValueError, EOFError, SyntaxError, OverflowError, TypeError, KeyError, IndexError)
_DAMAGE_IN_ZIP = (BadZipFile, zlib.error, NotImplementedError)


@contextmanager
def _loading(form: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + _DAMAGE_IN_ZIP as error:
        if "allow_pickle" in str(error):
            raise InputError("the array holds pickled objects, which are never read") from None
        raise InputError(f"the {form} file is damaged: {error!s:.200}") from None


def read_npy(source: Source) -> Grid:
    with _loading(".npy"), source.open() as file:
        array = np.load(file, allow_pickle=False)
    return _dense(array)


def read_npz(source: Source) -> Grid | SparseGrid:
    """A sparse matrix from `scipy.sparse.save_npz`, or one array from `numpy.savez`."""
    from scipy.sparse import load_npz

    with _loading(".npz"), source.open() as file, np.load(file, allow_pickle=False) as archive:
        if len(archive) == 1:
            return _dense(archive[archive.files[0]])
        if not {"format", "shape", "data"} <= set(archive):
            raise InputError(
                f"the .npz file holds several arrays ({listed(archive.files)}): "
                "save the one to cluster by itself, with numpy.save"
            )
        _check_numbers(entries := archive["data"], (shape := tuple(archive["shape"].tolist())))
        check_sparse_shape(shape[0], shape[1], entries.size)
        del entries
        file.seek(0)
        matrix = load_npz(file)
        if matrix.format in ("csr", "csc", "bsr"):  # SciPy trusts the indices of these
            matrix.check_format(full_check=True)
    return SparseGrid(matrix)


def read_matrix_market(source: Source) -> Grid | SparseGrid:
    from scipy.io import mminfo, mmread

    content = source.head().removeprefix(BOM_UTF8).rstrip() + b"\n"
    with _loading("Matrix Market"):
        rows, columns, entries, layout, _, _ = mminfo(io.BytesIO(content))
        # An entry takes two bytes at least, and a symmetric matrix lists half of its own.
        if entries > len(content):
            raise ValueError(f"it declares {entries:,} entries, and is too short to hold them")
        if not (rows and columns):
            raise InputError("the matrix is empty")
        check_sparse_shape(rows, columns, entries)
        _check_entries(content)
        # SciPy would cut 1.5 to 1 in a file that declares integers.
        matrix = mmread(io.BytesIO(_INTEGER_BANNER.sub(rb"\1real", content, count=1)))
    if layout == "array":
        return _dense(matrix)
    _check_numbers(matrix, matrix.shape)
    return SparseGrid(matrix)


def _check_entries(content: bytes) -> None:
    """SciPy stops at a stray character without a word, and so reads 1,5 as 1."""
    start = found.end() if (found := _COMMENTS(content)) else 0
    if strays := content[start:].translate(None, b"0123456789+-.eE \t\r\nnNaAiIfF"):
        line = content.count(b"\n", 0, content.index(strays[:1], start)) + 1
        raise ValueError(f"line {line} has {chr(strays[0])!r}, which is no part of a number")


def _check_numbers(array: Array, shape: tuple[int, ...]) -> None:
    if array.dtype.kind not in "biuf" or len(shape) != 2 or 0 in shape:
        raise InputError(
            f"expected a table of real numbers, not an array of {array.dtype!s:.80} "
            f"with shape {shape!s:.80}"
        )


def _dense(array: Array) -> Grid:
    array = array[:, None] if array.ndim == 1 else array
    _check_numbers(array, array.shape)
    check_count(array.shape[1], MAX_COLUMNS, "columns")
    require_memory(8 * array.size, "the array as float64")
    block = np.array(array, np.float64, order="C")
    columns = [Column("", place, numbers=numbers) for place, numbers in enumerate(block.T)]
    if array.dtype.kind in "iu":
        for place in large_columns(block):
            columns[place].text = array[:, place].astype(np.dtypes.StringDType())
    return Grid(columns, np.arange(1, len(block) + 1), "row", only_features=True)
