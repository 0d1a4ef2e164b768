"""The bytes of a file, a stream or a gzip archive."""

import gzip
import io
import os
import sys
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple, TextIO

from agglo.files import FilePath
from agglo.tables.limits import check_unpacked_size
from agglo_kernels.errors import InputError


class Source(NamedTuple):
    """Bytes that can be read more than once."""

    content: Path | bytes

    def open(self) -> BinaryIO:
        return (
            self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)
        )

    def open_text(self) -> TextIO:
        return io.TextIOWrapper(self.open(), "utf-8-sig", newline="")

    def head(self, size: int = -1) -> bytes:
        with self.open() as file:
            return file.read(size)

    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)


def open_source(path: FilePath | BinaryIO) -> Source:
    source = _source(path)
    return _unpacked(source) if source.head(2) == b"\x1f\x8b" else source


def _source(path: FilePath | BinaryIO) -> Source:
    if not isinstance(path, str | os.PathLike):
        if not callable(getattr(path, "read", None)):
            raise InputError(
                f"read_table takes a path or an open file, not {type(path).__name__}; "
                "data in memory goes straight to agglo.cluster"
            )
        content = path.read()
        return Source(content.encode() if isinstance(content, str) else content)
    if path == "-":
        return Source(sys.stdin.buffer.read())
    file = Path(path).expanduser()
    return Source(file if file.is_file() else file.read_bytes())  # a pipe can be read only once


def _unpacked(source: Source) -> Source:
    text = io.BytesIO()
    try:
        with source.open() as packed, gzip.open(packed) as file:
            while piece := file.read(1 << 26):
                text.write(piece)
                # A gzip file does not state its full size, so project it from the part read.
                size = source.size()
                check_unpacked_size(size, text.tell() * size // packed.tell())
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged: {error}") from None
    return Source(text.getvalue())
