"""CRC-32 checksums of stored bytes, one for each block, so that any part can be checked alone."""

import os
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from agglo_proto.network import CHUNK_BYTES
from agglo_server.errors import damaged

_BLOCK_BYTES = 64 << 10


class Checksums:
    """The checksums of bytes that come in pieces of any size."""

    def __init__(self) -> None:
        self._finished = bytearray()
        self._last, self._last_size = 0, 0

    def update(self, content: bytes | memoryview) -> "Checksums":
        rest = memoryview(content)
        while piece := rest[: _BLOCK_BYTES - self._last_size]:
            self._last = zlib.crc32(piece, self._last)
            self._last_size += len(piece)
            rest = rest[len(piece) :]
            if self._last_size == _BLOCK_BYTES:
                self._finished += self._last.to_bytes(4)
                self._last, self._last_size = 0, 0
        return self

    def digest(self) -> bytes:
        return bytes(self._finished) + (self._last.to_bytes(4) if self._last_size else b"")


class Region(NamedTuple):
    """A part of a job's open result file, with the checksums that it had when it was written."""

    job_id: str
    file: int
    offset: int
    size: int
    checksums: bytes | None

    def read(self, start: int, size: int) -> bytes:
        first, end = start // _BLOCK_BYTES, -(-(start + size) // _BLOCK_BYTES)
        begin = first * _BLOCK_BYTES
        length = min(end * _BLOCK_BYTES, self.size) - begin
        blocks = os.pread(self.file, length, self.offset + begin)
        expected = self.checksums and self.checksums[4 * first : 4 * end]
        if len(blocks) < length or Checksums().update(blocks).digest() != expected:
            raise damaged(self.job_id, "result")
        return blocks[start - begin :][:size]

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, self.size, CHUNK_BYTES):
            yield self.read(start, min(CHUNK_BYTES, self.size - start))
