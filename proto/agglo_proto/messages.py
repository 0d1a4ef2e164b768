"""Options, tasks, arrays and events, to and from their messages."""

from collections.abc import Iterable, Iterator

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import DistanceRows, Event, Labels, Merges, Progress, Started
from agglo_kernels.options import Options
from agglo_kernels.scaling import Scaling
from agglo_proto.task import Layout, Task
from agglo_proto.v1 import clustering_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["ClusteringService"]
JOB_METHODS = {name for name in SERVICE.methods_by_name if "Job" in name} | {"ReadAttachment"}
"""The methods for which it matters who is calling."""
_DTYPES = {
    pb.NUMBER_TYPE_UNSPECIFIED: "<f8",
    pb.NUMBER_TYPE_FLOAT64: "<f8",
    pb.NUMBER_TYPE_FLOAT32: "<f4",
}


def options_message(options: Options) -> pb.Options:
    return pb.Options(**vars(options))


def read_options(message: pb.Options) -> Options:
    return Options(
        method=message.method or None,
        metric=message.metric or None,
        p=message.p if message.HasField("p") else None,
        scale=message.scale or None,
        device=message.device or "auto",
    )


def cut_message(k: int | None, height: float | None) -> pb.Cut:
    return pb.Cut(k=None if k is None else int(k), height=None if height is None else float(height))


def read_cut(message: pb.Cut) -> tuple[int | None, float | None]:
    given = message.WhichOneof("at")
    return message.k if given == "k" else None, message.height if given == "height" else None


def task_message(task: Task) -> pb.Task:
    options = options_message(task.options)
    if task.output == "labels":
        return pb.Task(options=options, cut=cut_message(task.k, task.height))
    return pb.Task(options=options, distances=task.output == "distances")


def read_task(message: pb.Task) -> Task:
    options = read_options(message.options)
    if message.HasField("cut"):
        return Task("labels", options, *read_cut(message.cut))
    return Task("distances" if message.distances else "merges", options)


def layout_message(layout: Layout) -> pb.Upload:
    number_type = pb.NUMBER_TYPE_FLOAT32 if layout.dtype == "<f4" else pb.NUMBER_TYPE_FLOAT64
    return pb.Upload(shape=layout.shape, number_type=number_type, weighted=layout.weighted)


def read_layout(message: pb.Upload) -> Layout:
    if message.number_type not in _DTYPES:
        raise InputError(f"unknown number type {message.number_type}")
    return Layout(tuple(message.shape), _DTYPES[message.number_type], message.weighted)


def started_message(started: Started) -> pb.Started:
    message = pb.Started(rows=started.rows, options=options_message(started.options))
    if started.scaling is not None:
        message.scaling.centre = started.scaling.centre.astype("<f8").tobytes()
        message.scaling.spread = started.scaling.spread.astype("<f8").tobytes()
    return message


def read_started(message: pb.Started) -> Started:
    options, scaling = read_options(message.options), None
    if options.scale is not None:
        fitted = message.scaling.centre, message.scaling.spread
        scaling = Scaling(options.scale, *(np.frombuffer(part, "<f8").copy() for part in fitted))
    return Started(message.rows, options, scaling)


def read_events(messages: Iterable[pb.Event]) -> Iterator[Event]:
    """Arrays in these events are read-only. Labels may come in several events."""
    rows = 0
    for message in messages:
        match message.WhichOneof("kind"):
            case "started":
                rows = message.started.rows
                yield read_started(message.started)
            case "progress":
                progress = message.progress
                yield Progress(progress.stage, progress.done, progress.total)
            case "merges":
                block = message.merges
                yield Merges(block.first, np.frombuffer(block.records, "<f8").reshape(-1, 4))
            case "labels":
                yield Labels(np.frombuffer(message.labels.records, "<i8"))
            case "distances":
                block = message.distances
                distances = np.frombuffer(block.records, "<f8").reshape(-1, rows)
                yield DistanceRows(block.first, distances)
