"""Output files: the format that a name asks for, and writing one whole or not at all."""

import gzip
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from agglo_kernels.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]

TABLE_FORMATS = ("csv", "tsv", "xlsx", "parquet")
PICTURE_FORMATS = ("png", "svg", "pdf")
NEWICK_FORMATS = ("nwk",)
PAGE_FORMATS = ("html",)
TREE_FORMATS = ("tree", "npz", "zip")
_SYNONYMS = {"tab": "tsv", "pq": "parquet", "htm": "html", "newick": "nwk"}
_KNOWN_FORMATS = {
    *(*TABLE_FORMATS, *PICTURE_FORMATS, *NEWICK_FORMATS, *PAGE_FORMATS, "npz", "zip"),
    *("xls", "xlsm", "xlsb", "ods", "numbers", "doc", "docx", "json", "jsonl", "ndjson", "xml"),
    *("yaml", "yml", "toml", "npy", "pkl", "pickle", "joblib", "feather", "arrow", "ipc", "orc"),
    *("avro", "h5", "hdf5", "h5ad", "mat", "mtx", "gct", "rds", "rdata", "sav", "dta", "db"),
    *("sqlite", "sqlite3", "nex", "nexus", "phyloxml", "jpg", "jpeg", "gif", "tif", "tiff", "eps"),
    *("webp", "gz", "bz2", "xz", "zst", "lz4", "7z", "rar", "tar", "tgz"),
}


def check_format(path: FilePath, formats: Sequence[str]) -> str:
    """Which of `formats` the name asks for. The first stands in if the name says no format."""
    name = Path(path).name.lower()
    compressible = formats not in (PICTURE_FORMATS, TREE_FORMATS)
    suffix = Path(name.removesuffix(".gz") if compressible else name).suffix[1:]
    kind = _SYNONYMS.get(suffix, suffix)
    if kind in formats:
        return kind
    if kind in _KNOWN_FORMATS or formats == PICTURE_FORMATS:
        choices = " or ".join(f".{choice}" for choice in formats)
        raise InputError(
            f"cannot write {path}: the name must end in {choices}"
            + ", with or without .gz" * compressible
        )
    return formats[0]


@contextmanager
def open_output(path: FilePath) -> Iterator[BinaryIO]:
    """Like `atomic_write`, but "-" is standard output and a name in .gz is compressed."""
    if path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


def write_text(path: FilePath, text: str, formats: Sequence[str]) -> None:
    """Write UTF-8, unless the name asks for a format other than these."""
    check_format(path, formats)
    with open_output(path) as file:
        file.write(text.encode(errors="replace"))


def check_writable(path: FilePath) -> None:
    """Raise InputError if `atomic_write` could not write there; call it before long work."""
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if os.path.isdir(target) or os.fspath(path).endswith(os.sep):  # noqa: PTH112
        problem = "it is a folder"
    elif not os.path.isdir(target.parent):  # noqa: PTH112
        problem = f"there is no folder {target.parent}"
    elif not os.access(target.parent, os.W_OK | os.X_OK):
        problem = f"the folder {target.parent} is read-only"
    elif os.access(target, os.F_OK) and not os.access(target, os.W_OK):
        problem = "it is read-only"
    else:
        return
    raise InputError(f"cannot write {path}: {problem}")


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended without error."""
    check_writable(path)
    if _is_stream(path):
        with Path(path).open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a symbolic link stays, and its target changes
    draft = target.with_name(f".agglo-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):  # a private file stays private
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: FilePath) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which cannot be replaced."""
    if os.fspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/")):
        return True
    try:
        mode = Path(path).stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
