"""What a tree knows beyond its merges. It is kept with a job, as the job's attachment."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from agglo_kernels.errors import InputError

_FORMAT = "agglo-legend"
_VERSION = 1


class Legend(NamedTuple):
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    weights: Sequence[float] | None = None

    def to_bytes(self) -> bytes:
        known = {name: part for name, part in self._asdict().items() if part is not None}
        if not known:
            return b""
        return json.dumps({"format": _FORMAT, "version": _VERSION, **known}, default=list).encode()

    @classmethod
    def from_bytes(cls, attachment: bytes) -> "Legend":
        if not attachment.startswith(b'{"format": "%s"' % _FORMAT.encode()):
            return cls()  # none, or another program's
        known = json.loads(attachment)
        if known["version"] > _VERSION:
            raise InputError("the job was submitted by a newer release: upgrade agglo")
        return cls(*(known.get(name) for name in cls._fields))
