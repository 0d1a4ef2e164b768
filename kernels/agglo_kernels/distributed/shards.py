"""Clusters in the form that travels, and the table that a worker's back end makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from agglo_kernels.algorithms.state import Clusters, points_of
from agglo_kernels.distributed.compression import Compressor
from agglo_kernels.runtime.arrays import Array, Ints, array_module, to_host

_NUMBERS = ("residue_norm", "variance", "divisor", "mass", "size")


@dataclass
class Shard:
    """Host arrays with a row for each cluster or, by members, for each of their points.

    A cluster's rows are together, and the one that is its slot has its size; the others have 0.
    """

    method: int
    by_members: bool
    metric: int
    parameter: float
    layout: int
    fields: dict[str, Array]
    """By row, named as in Clusters; `owner` is the coordinator's slot, `step` a Compressor's."""
    residue: Array
    """Only for the rows with a residue, which no row has before it merges."""

    @classmethod
    def of(cls, clusters: Clusters, slots: Array, compressor: Compressor | None) -> "Shard":
        rows = owner = slots
        fields, points = {}, clusters.points
        if clusters.by_members:
            rows, which, _ = clusters.members_of(slots)
            owner = slots[which]
            fields["share"] = clusters.share[rows]
            if len(clusters.centre):
                fields["centre"] = clusters.centre[rows]
        fields |= {name: getattr(clusters, name)[rows] for name in _NUMBERS}
        fields |= (
            compressor.fields(rows) if compressor else {"values": points.values.take(rows, axis=0)}
        )
        fields["owner"] = owner
        fields = {name: to_host(array) for name, array in fields.items()}
        fields["residue_norm"] *= fields["size"] > 0
        with_residue = array_module(rows).asarray(np.flatnonzero(fields["residue_norm"]))
        residue = to_host(clusters.residue.take(rows[with_residue], axis=0))
        return cls(
            clusters.method, clusters.by_members, *points[2:4], points.layout, fields, residue
        )

    @property
    def nbytes(self) -> int:
        return int(self.residue.nbytes + sum(array.nbytes for array in self.fields.values()))

    def __sizeof__(self) -> int:
        """What Dask places and spills by."""
        return self.nbytes

    def rows_of(self, slots: Ints) -> Ints:
        return np.flatnonzero(np.isin(self.fields["owner"], slots))


def joined(pieces: Sequence[tuple[Shard, Ints | None]]) -> Shard:
    """These rows (None is all) of each shard in turn, copied once."""
    first = pieces[0][0]
    fields = {
        name: _stacked([(shard.fields[name], rows) for shard, rows in pieces])
        for name in first.fields
    }
    residue = _stacked([(shard.residue, _residue_rows(shard, rows)) for shard, rows in pieces])
    return Shard(
        first.method, first.by_members, first.metric, first.parameter, first.layout, fields, residue
    )


def _residue_rows(shard: Shard, rows: Ints | None) -> Array:
    if rows is None:
        return None
    has_residue = shard.fields["residue_norm"] > 0
    return (np.cumsum(has_residue) - 1)[rows[has_residue[rows]]]


def _stacked(pieces: Sequence[tuple[Array, Ints | None]]) -> Array:
    counts = [len(array if rows is None else rows) for array, rows in pieces]
    out = np.empty((sum(counts), *pieces[0][0].shape[1:]), pieces[0][0].dtype)
    for (array, rows), part in zip(pieces, np.split(out, np.cumsum(counts)[:-1]), strict=True):
        if rows is None:
            part[:] = array
        else:
            array.take(rows, axis=0, out=part, mode="clip")  # the default mode copies twice
    return out


def table(xp: Any, shards: Sequence[Shard]) -> tuple[Clusters, Array, Ints]:
    """The shards as clusters on a device; their slots there, and each row's owner."""
    whole = joined([(shard, None) for shard in shards])
    owner = whole.fields.pop("owner")
    fields = {name: xp.asarray(array) for name, array in whole.fields.items()}
    values, size = fields.pop("values"), fields["size"]
    if "step" in fields:
        values = values * fields.pop("step")[:, None]
    slots = xp.flatnonzero(size)
    by_members = whole.by_members and len(slots) < len(size)
    centre = fields.pop("centre", values[:0] if by_members else values)
    points = points_of(values, whole.metric, whole.parameter, whole.layout)
    blank = Clusters.of_points(xp, whole.method, points, fields["mass"], by_members, centre)
    blank.residue[xp.flatnonzero(fields["residue_norm"])] = xp.asarray(whole.residue)
    if by_members:
        blank.start[slots] = xp.cumsum(size[slots]) - size[slots]
    return blank._replace(**fields), slots, owner
