"""The request in plain numbers, for callers that have no arrays."""

from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import numpy as np
from google.protobuf.struct_pb2 import ListValue

from agglo_kernels.errors import CapacityError, InputError
from agglo_kernels.events import Labels, Merges
from agglo_proto.layout import Layout
from agglo_proto.messages import read_event
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.jobs.admission import MESSAGE_BYTES, PLAIN_ROWS


def plain_layout(request: pb.ClusterRequest, request_bytes: int) -> Layout:
    if request.points and request.rows:
        raise InputError("give either points or rows, not both")
    if request.rows and request_bytes > MESSAGE_BYTES:
        raise CapacityError(
            f"{request_bytes:,} bytes is over the limit of {MESSAGE_BYTES:,} for rows; use points"
        )
    rows = request.points or request.rows
    if len(rows) > PLAIN_ROWS:
        raise CapacityError(
            f"{len(rows):,} rows is over the limit of {PLAIN_ROWS:,} for Cluster; use Compute"
        )
    if request.weights and len(request.weights) != len(rows):
        raise InputError(f"expected {len(rows)} weights, one a row, not {len(request.weights)}")
    widths = [len(each.values) for each in rows] or [0]
    if request.rows and not any(widths):  # what some generated code makes of [[1, 2], [3, 4]]
        raise InputError("the rows hold no numbers; from generated code, fill points")
    for row, width in enumerate(widths):
        if width != widths[0]:
            raise InputError(f"row {row} has {width} numbers, but the first has {widths[0]}")
    return Layout.dense((len(rows), widths[0]), weighted=bool(request.weights))


def write_upload(request: pb.ClusterRequest, source: BinaryIO) -> None:
    """Write the numbers as an upload would hold them."""
    points = (point.values for point in request.points)
    rows = (_numbers(row, cells) for row, cells in enumerate(request.rows))
    source.writelines(np.array(each, "<f8").data for each in chain(points, rows, [request.weights]))


def _numbers(row: int, cells: ListValue) -> list[float]:
    for column, cell in enumerate(cells.values):
        if not cell.HasField("number_value"):
            raise InputError(
                f"row {row}, column {column} is not a number; from generated code, fill points"
            )
    return [cell.number_value for cell in cells.values]


def build_response(started: pb.Started | None, events: Iterable[pb.Event]) -> pb.ClusterResponse:
    response = pb.ClusterResponse(options=started.options if started else None)
    for message in events:
        event = read_event(message, started.rows if started else 0)
        if isinstance(event, Labels):
            response.labels.extend(event.labels.tolist())
        elif isinstance(event, Merges):
            for left, right, height, size in event.linkage.tolist():
                response.merges.add(left=int(left), right=int(right), height=height, size=int(size))
    return response
