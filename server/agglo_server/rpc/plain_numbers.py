"""The small request in plain numbers, for callers that have no arrays."""

from collections.abc import Iterable

import numpy as np

from agglo_kernels.errors import CapacityError, InputError
from agglo_kernels.events import Labels, Merges
from agglo_kernels.runtime.arrays import Floats
from agglo_proto.messages import read_events
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.jobs.admission import PLAIN_ROWS


def read_table(request: pb.ClusterRequest) -> Floats:
    rows = request.rows
    if len(rows) > PLAIN_ROWS:
        raise CapacityError(
            f"{len(rows):,} rows is over the limit of {PLAIN_ROWS:,} for Cluster; use Compute"
        )
    if request.weights and len(request.weights) != len(rows):
        raise InputError(f"expected {len(rows)} weights, one a row, not {len(request.weights)}")
    width = len(rows[0].values) if rows else 0
    for row, cells in enumerate(rows):
        if len(cells.values) != width:
            raise InputError(
                f"row {row} has {len(cells.values)} numbers, but the first has {width}"
            )
        for column, cell in enumerate(cells.values):
            if not cell.HasField("number_value"):
                raise InputError(f"row {row}, column {column} is not a number")
    numbers = [cell.number_value for cells in rows for cell in cells.values]
    return np.array(numbers, "<f8").reshape(len(rows), width)


def build_response(started: pb.Started | None, events: Iterable[pb.Event]) -> pb.ClusterResponse:
    response = pb.ClusterResponse(options=started.options if started else None)
    for event in read_events(events):
        if isinstance(event, Labels):
            response.labels.extend(event.labels.tolist())
        elif isinstance(event, Merges):
            for left, right, height, size in event.linkage.tolist():
                response.merges.add(left=int(left), right=int(right), height=height, size=int(size))
    return response
