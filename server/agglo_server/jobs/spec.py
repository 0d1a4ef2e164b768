"""The messages between the server and a worker process.

A JobSpec comes with two open files: the input, and the result, which has records of one width.
"""

import math
import pickle
import struct
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from agglo_kernels.events import Progress, Started
from agglo_kernels.forms import Form, form_named
from agglo_kernels.prepare.intake import DENSE
from agglo_kernels.task import Task
from agglo_proto.layout import Layout
from agglo_proto.messages import read_layout, read_options
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.errors import Failure

LENGTH = struct.Struct("<I")
"""Precedes each pickled message. From the server, a length of 0 cancels the current job."""

_SMALL_BYTES = 32 << 20
_SMALL_WORK = 5e9
"""Rows squared times columns: about a second on two cores, for the slowest linkages."""
_WORK_A_BYTE = 40
"""For a list of distances, whose time grows as its memory does: about 900,000 edges are small."""


@dataclass(frozen=True)
class JobSpec:
    task: Task
    layout: Layout
    durable: bool = False
    """Whether records must be on the disk before they are reported."""
    cut_only: bool = False
    """Whether the input is a finished linkage, which only needs cutting."""
    attachment_bytes: int = 0

    @cached_property
    def rows(self) -> int:
        return self.layout.shape[0] + 1 if self.cut_only else self.task.rows(self.layout.shape)

    @property
    def form(self) -> Form:
        return form_named(self.layout.outline.form)

    @property
    def columns(self) -> int:
        """The longest row that is uploaded. Sparse rows cost nothing for being long."""
        return max(math.prod(part.shape[1:]) for part in self.layout.outline.parts)

    @property
    def device(self) -> str:
        """The device that was asked for, where `auto` has a choice."""
        wanted = self.task.options.device
        return "cpu" if wanted == "auto" and not self.form.on_gpu else wanted

    @property
    def input_bytes(self) -> int:
        return self.layout.array_bytes + 8 * self.rows * self.layout.weighted

    @property
    def upload_bytes(self) -> int:
        return self.input_bytes + self.attachment_bytes

    @property
    def records(self) -> int:
        return self.task.records(self.rows)

    @property
    def record_bytes(self) -> int:
        return {"merges": 32, "labels": 8, "distances": 8 * self.rows}[self.task.output]

    @property
    def output_bytes(self) -> int:
        return self.records * self.record_bytes

    @cached_property
    def is_small(self) -> bool:
        if self.cut_only:
            work = 0
        elif self.task.options.metric == "precomputed" and not self.form.has_points:
            work = _WORK_A_BYTE * self.memory_needed()
        elif len(self.layout.shape) == 1:  # points on a line, or condensed distances
            work = 16 * self.rows**2
        else:
            numbers = sum(math.prod(part.shape) for part in self.layout.outline.parts)
            cost = self.task.options.resolved().metric_properties.cost
            work = self.rows * max(cost * numbers, 16 * self.rows)
        return work <= _SMALL_WORK and self.input_bytes + self.output_bytes <= _SMALL_BYTES

    @cached_property
    def working_bytes(self) -> int:
        """What the worker will allocate. Small jobs are not counted, so never wait for memory."""
        if self.is_small:
            return 0
        if self.cut_only:
            return 3 * self.input_bytes
        if self.task.output == "distances" and self.layout.outline.form == DENSE:
            return 3 * 8 * math.prod(self.layout.shape)  # float64, scaled and normalised copies
        return self.memory_needed()

    def memory_needed(self) -> int:
        """The estimate of the input's form. InputError if the parts are not those of the form."""
        return self.form.memory_needed(self.layout.outline, self.task.options.resolved())


def spec_of(request: pb.SubmitJobRequest) -> JobSpec:
    task = Task("merges", read_options(request.submission.options))
    attached = request.submission.attachment_bytes
    return JobSpec(task, read_layout(request.upload), durable=True, attachment_bytes=attached)


class Report(NamedTuple):
    """The state of a job on a worker. The first report, before any job, means "ready"."""

    started: Started | None = None
    progress: Progress | None = None
    done: int = 0
    """How many records of the result are written."""
    checksums: bytes = b""
    """Of those records, if the spec is durable."""
    ended: bool = False
    failure: Failure | None = None
    algorithm: tuple[str, ...] = ()
    exiting: bool = False
    """The worker exits, since an error may have corrupted its state."""


def encode_frame(message: JobSpec | Report) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body
