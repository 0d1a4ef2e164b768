"""A caller's array as the chunks of an upload."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from agglo.compact import float_type
from agglo.job_input import JobInput
from agglo_kernels.prepare.intake import Structured, as_numbers, outline_of
from agglo_kernels.prepare.weights import checked_weights
from agglo_kernels.runtime.arrays import to_host
from agglo_proto.layout import Layout
from agglo_proto.messages import layout_message
from agglo_proto.network import CHUNK_BYTES
from agglo_proto.v1 import clustering_pb2 as pb

Request = TypeVar("Request", pb.ComputeRequest, pb.SubmitJobRequest)


class Upload:
    def __init__(self, given: JobInput) -> None:
        task, data, weights = given.task, given.values, given.weights
        if isinstance(data, Structured):
            self._arrays, outline = list(data.arrays.values()), outline_of(data)
        else:
            self._arrays = [array := to_host(as_numbers(data))]
            dtype = float_type(array.dtype)
            outline = Layout.dense(array.shape, dtype).outline
        task.check(outline.shape)
        self.rows, self._layout = task.rows(outline.shape), Layout(outline, weights is not None)
        if weights is not None:
            given = given._replace(weights=checked_weights(weights, self.rows))
        self.given = given

    def requests(self, first: Request, attachment: bytes = b"") -> Request | Iterator[Request]:
        """One request if the upload fits in `first`, or else an iterator of requests."""
        first.upload.CopyFrom(layout_message(self._layout))
        size = self._layout.array_bytes + 8 * self.rows * self._layout.weighted + len(attachment)
        requests = self._split(first, attachment)
        return next(requests) if size <= CHUNK_BYTES else requests

    def _split(self, first: Request, attachment: bytes) -> Iterator[Request]:
        weights = () if self.given.weights is None else _pieces(self.given.weights, "<f8")
        extra = _pieces(np.frombuffer(attachment, np.uint8), "u1")
        request, chunk = first, b""
        for piece in chain(self._array_pieces(), weights, extra):
            if len(chunk) + len(piece) > CHUNK_BYTES:
                request.chunk = chunk
                yield request
                request, chunk = type(first)(), b""
            chunk += piece
        request.chunk = chunk
        yield request

    def _array_pieces(self) -> Iterator[bytes]:
        layout = self._layout
        for array, part, size in zip(
            self._arrays, layout.outline.parts, layout.part_bytes(), strict=True
        ):
            yield from _pieces(array, part.dtype)
            yield bytes(size - array.size * np.dtype(part.dtype).itemsize)


def _pieces(array: NDArray[Any], dtype: str) -> Iterator[bytes]:
    """Its numbers row after row, converted a piece at a time whatever its type and strides."""
    pieces: Any = np.nditer(
        array,
        ["external_loop", "buffered", "zerosize_ok"],
        op_dtypes=[dtype],
        order="C",
        casting="same_kind",
        buffersize=CHUNK_BYTES // np.dtype(dtype).itemsize,
    )
    return (piece.tobytes() for piece in pieces)
