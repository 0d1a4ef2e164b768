"""Options, tasks, arrays and events, to and from their messages."""

import numpy as np

from agglo_kernels.errors import InputError
from agglo_kernels.events import DistanceRows, Event, Finished, Labels, Merges, Progress, Started
from agglo_kernels.options import Options
from agglo_kernels.prepare.intake import DENSE, Outline, Part
from agglo_kernels.scaling import Scaling
from agglo_kernels.task import Task
from agglo_proto.layout import Layout
from agglo_proto.v1 import clustering_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["ClusteringService"]
JOB_METHODS = {name for name in SERVICE.methods_by_name if "Job" in name} | {"ReadAttachment"}
"""The methods to which a client sends its job key."""
_DENSE_TYPES = {
    pb.NUMBER_TYPE_UNSPECIFIED: "<f8",
    pb.NUMBER_TYPE_FLOAT64: "<f8",
    pb.NUMBER_TYPE_FLOAT32: "<f4",
}
_TYPES = _DENSE_TYPES | {
    pb.NUMBER_TYPE_INT64: "<i8",
    pb.NUMBER_TYPE_INT32: "<i4",
    pb.NUMBER_TYPE_UINT8: "|u1",
}
_NUMBER_TYPES = {dtype: number for number, dtype in _TYPES.items()}


def options_message(options: Options) -> pb.Options:
    fields = vars(options).copy()
    absent = fields.pop("absent")
    fields |= {"skip_absent": True} if absent == "skip" else {"absent_distance": absent}
    return pb.Options(**fields)


def read_options(message: pb.Options) -> Options:
    return Options(
        method=message.method or None,
        metric=message.metric or None,
        p=message.p if message.HasField("p") else None,
        scale=message.scale or None,
        device=message.device or "auto",
        missing=message.missing or None,
        categorical=tuple(message.categorical),
        absent=message.absent_distance
        if message.HasField("absent_distance")
        else "skip"
        if message.skip_absent
        else None,
        similarity=message.similarity,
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
    form, shape, parts = layout.outline
    message = pb.Upload(
        shape=shape, number_type=_NUMBER_TYPES[parts[0].dtype], weighted=layout.weighted
    )
    if form != DENSE:  # a server that knows no parts refuses this type, and so cannot misread them
        message.form, message.number_type = form, pb.NUMBER_TYPE_PARTS
        for name, size, dtype in parts:
            message.parts.add(name=name, shape=size, number_type=_NUMBER_TYPES[dtype])
    return message


def read_layout(message: pb.Upload) -> Layout:
    if message.number_type in _DENSE_TYPES:
        return Layout.dense(
            tuple(message.shape), _DENSE_TYPES[message.number_type], message.weighted
        )
    if message.number_type != pb.NUMBER_TYPE_PARTS:
        raise InputError(f"unknown number type {message.number_type}")
    if message.form == DENSE or any(
        p.number_type not in _TYPES or len(p.shape) > 2 for p in message.parts
    ):
        raise InputError("parts need a form of their own, known types and at most two dimensions")
    parts = (Part(part.name, tuple(part.shape), _TYPES[part.number_type]) for part in message.parts)
    return Layout(Outline(message.form, tuple(message.shape), tuple(parts)), message.weighted)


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


def read_event(message: pb.Event, rows: int) -> Event | None:
    """An event of a job with that many rows, or None for a kind from a newer release.

    Its arrays are read-only. Labels may come in several events.
    """
    match message.WhichOneof("kind"):
        case "started":
            return read_started(message.started)
        case "progress":
            progress = message.progress
            return Progress(progress.stage, progress.done, progress.total)
        case "merges":
            block = message.merges
            return Merges(block.first, np.frombuffer(block.records, "<f8").reshape(-1, 4))
        case "labels":
            return Labels(np.frombuffer(message.labels.records, "<i8"))
        case "distances":
            block = message.distances
            return DistanceRows(block.first, np.frombuffer(block.records, "<f8").reshape(-1, rows))
        case "finished":
            return Finished(tuple(message.finished.algorithm))
    return None
