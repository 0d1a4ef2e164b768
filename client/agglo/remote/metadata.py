"""A table's names and weights, which the server stores as the job's attachment."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agglo.containers import is_table
from agglo.job_input import JobInput
from agglo.remote.errors import ServerError
from agglo.source import Source
from agglo_kernels.errors import InputError

if TYPE_CHECKING:
    from agglo.tables import Table

_FORMAT = "agglo-legend"
_VERSION = 1


class TableMetadata(NamedTuple):
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    weights: Sequence[float] | None = None
    origin: Sequence[float] | None = None
    id: str | None = None
    """This and the fields below come from a Table, to match labels to the rows of its file."""
    dropped: Sequence[int] | None = None
    all_names: Sequence[str] | None = None

    @classmethod
    def of(cls, data: Any, given: JobInput) -> "TableMetadata":
        weights, origin = (
            None if part is None else part.astype(np.float64).tolist()
            for part in (given.weights, given.origin)
        )
        id_column = data.id if is_table(data) else None
        metadata = cls(given.names, given.columns, weights, origin, id_column)
        if is_table(data) and len(data.dropped):
            return metadata._replace(dropped=data.dropped.tolist(), all_names=data.all_names)
        return metadata

    @property
    def source(self) -> Source:
        dropped, names = self.dropped or (), self.all_names
        return Source(self.id, dropped, [names[row] for row in dropped] if names else None)

    def table(self, rows: int) -> "Table":
        """The table that was submitted, without its numbers."""
        from agglo.tables import Table

        names = self.all_names if self.dropped else self.names
        dropped = np.array(self.dropped or (), np.int64)
        return Table(np.empty((rows, 0)), names, self.columns or (), self.id, dropped=dropped)

    def to_bytes(self) -> bytes:
        known = {name: part for name, part in self._asdict().items() if part is not None}
        if not known:
            return b""
        return json.dumps({"format": _FORMAT, "version": _VERSION, **known}, default=list).encode()

    @classmethod
    def from_bytes(cls, attachment: bytes) -> "TableMetadata":
        if not attachment.startswith(b'{"format": "%s"' % _FORMAT.encode()):
            return cls()  # none, or another program's
        try:
            known = json.loads(attachment)
        except ValueError:  # the server has no checksum of what it stored in format 1
            raise ServerError("the job's stored names are damaged", "DATA_LOSS") from None
        if known["version"] > _VERSION:
            raise InputError("the job was submitted by a newer release: upgrade agglo")
        return cls(*(known.get(name) for name in cls._fields))
