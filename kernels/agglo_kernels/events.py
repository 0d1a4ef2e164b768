"""What a running job yields. Closing its generator cancels the job."""

from typing import NamedTuple, TypeAlias

from agglo_kernels.arrays import Floats, Ints
from agglo_kernels.options import Options
from agglo_kernels.scaling import Scaling


class Started(NamedTuple):
    """Always first: the input is accepted, and this is how it will be run."""

    rows: int
    options: Options
    """With the method and metric filled in, and the device that runs the job."""
    scaling: Scaling | None


class Progress(NamedTuple):
    """Yielded about once a second or more, so that callers can report and cancel."""

    stage: str
    """What is being done, in words for a person."""
    done: int
    total: int


class Merges(NamedTuple):
    """Final rows of the linkage matrix, in order."""

    first_step: int
    linkage: Floats


class Labels(NamedTuple):
    """A cluster for each row, numbered from 0 by first appearance."""

    labels: Ints


class DistanceRows(NamedTuple):
    """Whole rows of the square distance matrix, in order."""

    first_row: int
    distances: Floats


Event: TypeAlias = Started | Progress | Merges | Labels | DistanceRows
