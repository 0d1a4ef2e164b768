"""The table of submitted jobs, in SQLite. Methods block, and are all called from one thread."""

import os
import sqlite3
import time
import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.access import Caller, account_of
from agglo_server.errors import StartError, damaged, is_damage
from agglo_server.logs import log

FORMAT = 2
_PAGE = 500

_TABLE = """
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    user INTEGER,
    request_id TEXT,
    request BLOB NOT NULL,
    digest TEXT NOT NULL,
    submitted REAL NOT NULL,
    ended REAL,
    crashes INTEGER NOT NULL,
    kills INTEGER NOT NULL DEFAULT 0,
    device TEXT,
    started BLOB,
    status TEXT,
    error TEXT NOT NULL,
    algorithm TEXT NOT NULL DEFAULT '',
    merge_checksums BLOB,
    attachment_checksums BLOB,
    checksum INTEGER NOT NULL
);
"""
_INDEXES = """
CREATE INDEX jobs_by_owner ON jobs (owner, number);
CREATE INDEX jobs_by_request ON jobs (request_id);
CREATE INDEX jobs_by_end ON jobs (ended);
"""
_FORMAT_1 = """number, id, owner, request_id, request, digest, submitted, ended, crashes, device,
    started, status, error"""
_UPGRADES = {
    0: _TABLE + _INDEXES,
    1: f"""
    ALTER TABLE jobs RENAME TO old;
    {_TABLE}
    INSERT INTO jobs ({_FORMAT_1}, checksum) SELECT {_FORMAT_1}, crc(request, started) FROM old;
    DROP TABLE old;
    {_INDEXES}
    """,
}
_INTACT = "checksum = crc(request, started)"
_STAND_IN = pb.SubmitJobRequest(upload=pb.Upload(shape=[1])).SerializeToString()

# The caller must match the job's owner and its user, as far as the job has them.
_MAY_OPEN = """
    (owner = :owner OR owner = '' AND NOT :authenticated)
    AND (user IS NULL OR user = :user OR NOT :checks_user)
"""
# A job with neither opens by its id, but is listed only for the user who runs the server.
_OWNS = f"{_MAY_OPEN} AND (owner != '' OR coalesce(user, {os.geteuid()}) = :user)"


@dataclass
class Record:
    id: str
    owner: str
    user: int | None
    """This and `owner` are those of the Caller that submitted the job."""
    request_id: str | None
    request: bytes
    """The first SubmitJobRequest, without its chunk."""
    digest: str = ""
    """SHA-256 of that request and the whole upload."""
    submitted: float = 0
    ended: float | None = None
    crashes: int = 0
    """How often a worker died while running the job."""
    kills: int = 0
    """How often the server died. It is raised before a run, and put back if the run is stopped."""
    device: str | None = None
    started: bytes | None = None
    """The Started message."""
    status: str | None = None
    """Once ended, the name of a gRPC status."""
    error: str = ""
    algorithm: str = ""
    merge_checksums: bytes | None = None
    attachment_checksums: bytes | None = None

    @property
    def account(self) -> str:
        return account_of(self.owner, self.user)


_NAMES = [field.name for field in fields(Record)]
_COLUMNS = ", ".join(_NAMES)
_VALUES = ", ".join(f":{name}" for name in _NAMES) + ", crc(:request, :started)"


class Database:
    def __init__(self, path: Path) -> None:
        _keep_stray_log(path)
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.create_function("crc", 2, _crc)
        try:
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            intact = self._db.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            if intact and version == FORMAT:  # the jobs that are read at start
                query = f"SELECT 1 FROM jobs WHERE ended IS NULL AND NOT {_INTACT}"
                intact = not self._db.execute(query).fetchall()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            intact = False
        if not intact:
            raise StartError(
                f"{path} is damaged. Restore it from a backup, or move {path.name}* away to start "
                "with no jobs; the results in arrays/ are kept either way"
            )
        if version > FORMAT:
            raise StartError(f"{path.parent} has format {version}, and needs a newer agglo")
        # With no write-ahead log, which could be lost, the one file holds all that is committed.
        self._db.executescript(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            "PRAGMA secure_delete = ON;"
        )
        if version < FORMAT:
            upgrade = f"BEGIN; {_UPGRADES[version]} PRAGMA user_version = {FORMAT}; COMMIT;"
            self._db.executescript(upgrade)

    def add(self, record: Record) -> None:
        query = f"INSERT INTO jobs ({_COLUMNS}, checksum) VALUES ({_VALUES})"
        self._db.execute(query, vars(record))

    def save(self, record: Record) -> None:
        query = f"UPDATE jobs SET ({_COLUMNS}, checksum) = ({_VALUES}) WHERE id = :id"
        self._db.execute(query, vars(record))

    def delete(self, job_id: str) -> None:
        self._db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))

    def has(self, job_id: str) -> bool:
        return bool(self._select("id = :id", id=job_id))

    def find(self, caller: Caller, job_id: str) -> Record | None:
        found = self._select(f"id = :id AND {_MAY_OPEN}", id=job_id, **caller._asdict())
        return next(iter(found), None)

    def find_request(self, caller: Caller, request_id: str | None) -> Record | None:
        """Callers with no identity share their request ids, so that their retries are safe too."""
        condition = f"request_id = :id AND ({_OWNS} OR owner = :owner AND user IS :user)"
        return next(iter(self._select(condition, id=request_id, **caller._asdict())), None)

    def statuses(self) -> dict[str, str | None]:
        return dict(self._db.execute("SELECT id, status FROM jobs"))

    def accounts(self) -> dict[str, str]:
        rows = self._db.execute("SELECT id, owner, user FROM jobs")
        return {job_id: account_of(owner, user) for job_id, owner, user in rows}

    def unfinished(self) -> list[Record]:
        return self._select("ended IS NULL ORDER BY number")

    def without_checksums(self) -> list[Record]:
        return self._select(
            "(status = 'OK' AND merge_checksums IS NULL OR attachment_checksums IS NULL "
            f"AND (status IS NULL OR status IN ('OK', 'INVALID_ARGUMENT'))) AND {_INTACT}"
        )

    def expired(self, moment: float) -> list[str]:
        """A job that lost data never expires: what is left of its files may be worth saving."""
        query = "SELECT id FROM jobs WHERE ended < ? AND status != 'DATA_LOSS'"
        return [row[0] for row in self._db.execute(query, [moment])]

    def page(self, caller: Caller, after: int) -> tuple[list[Record], int | None]:
        """Some records, without their large fields, and the `after` of the next page."""
        large = "started", "merge_checksums", "attachment_checksums"
        columns = ", ".join("NULL" if name in large else name for name in _NAMES)
        rows = self._db.execute(
            f"SELECT number, {_INTACT}, {columns} FROM jobs WHERE {_OWNS} AND number > :after "
            f"ORDER BY number LIMIT {_PAGE}",
            caller._asdict() | {"after": after},
        ).fetchall()
        return [_record(*row[1:]) for row in rows], rows[-1][0] if len(rows) == _PAGE else None

    def _select(self, condition: str, **values: object) -> list[Record]:
        query = f"SELECT {_INTACT}, {_COLUMNS} FROM jobs WHERE {condition}"
        return [_record(*row) for row in self._db.execute(query, values).fetchall()]


def _record(intact: bool, *columns: Any) -> Record:
    """A damaged row reads as a job that lost its data, so that it can be listed and deleted."""
    record = Record(*columns)
    if not intact:
        record.request, record.started, record.merge_checksums = _STAND_IN, None, None
        record.status, record.error = "DATA_LOSS", str(damaged(record.id, "record"))
    return record


def _crc(request: bytes, started: bytes | None) -> int:
    """Covers the options and the fitted scaling, which become part of a tree."""
    return zlib.crc32(started or b"", zlib.crc32(request))


def _keep_stray_log(path: Path) -> None:
    """Format 1 had a write-ahead log, which SQLite deletes if its database is empty or missing."""
    wal = path.with_name(f"{path.name}-wal")
    if wal.exists() and not (path.exists() and path.stat().st_size):
        kept = wal.rename(f"{wal}.{time.time_ns()}")
        log.warning("the database is empty or missing, so its log was set aside", file=str(kept))
