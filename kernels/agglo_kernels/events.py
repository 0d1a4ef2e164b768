"""What a running job yields. Closing its generator cancels the job."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias, TypeVar, cast

from agglo_kernels.options import Options
from agglo_kernels.runtime.arrays import Array, Floats, Ints
from agglo_kernels.scaling import Scaling

COMPILING, PREPARING = "compiling", "preparing"
SEARCHING, MERGING = "finding neighbours", "merging"


class Started(NamedTuple):
    """Before any result: the input is accepted, and this is how it will be run."""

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


class Finished(NamedTuple):
    """After the whole result."""

    algorithm: tuple[str, ...]
    """The names of the routes that ran, in order."""


Event: TypeAlias = Started | Progress | Merges | Labels | DistanceRows | Finished
Events: TypeAlias = Generator[Event, None, None]


class Found(NamedTuple):
    """From a merge loop to the engine: slot b joined slot a, in no particular order of score."""

    a: Array
    b: Array
    score: Array
    floor: float
    """No merge found later scores less (but for centroid and median, which come in order)."""


_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[Progress, None, _Result]
"""Work that reports while it runs: `result = yield from steps`."""
Loop: TypeAlias = Generator[Progress | Found, None, None]


def result_of(steps: Steps[_Result]) -> _Result:
    """Run to the end without reporting."""
    try:
        while True:
            next(steps)
    except StopIteration as finished:
        return cast(_Result, finished.value)
