"""The state folder: a row in SQLite for each job, and beside it the job's files.

A job's files are on the disk before its row is, and files without a row are swept away at start.
Methods may block, and those that use the database are all called from one thread.
"""

import os
import re
import shutil
import sqlite3
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from filelock import FileLock, Timeout

from agglo_server.failures import DISK_FULL, StartError, StatusError

FORMAT = 1
DATABASE = "jobs.sqlite3"
_HEADROOM_BYTES = 16 << 20
"""Left free by uploads, so that the jobs already accepted can still be recorded."""
_PAGE = 500

_SCHEMA = f"""
BEGIN;
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    request_id TEXT,
    request BLOB NOT NULL,
    digest TEXT NOT NULL,
    submitted REAL NOT NULL,
    ended REAL,
    crashes INTEGER NOT NULL,
    device TEXT,
    started BLOB,
    status TEXT,
    error TEXT NOT NULL,
    UNIQUE (owner, request_id)
);
CREATE INDEX jobs_by_owner ON jobs (owner, number);
CREATE INDEX jobs_by_end ON jobs (ended);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass
class Record:
    id: str
    owner: str
    request_id: str | None
    request: bytes
    """The first SubmitJobRequest, without its chunk."""
    digest: str
    """Of that request and the whole upload."""
    submitted: float
    ended: float | None = None
    crashes: int = 0
    device: str | None = None
    started: bytes | None = None
    """The Started message."""
    status: str | None = None
    """Once ended, the name of a gRPC status."""
    error: str = ""


_NAMES = [field.name for field in fields(Record)]
_COLUMNS = ", ".join(_NAMES)


class Store:
    def __init__(self, folder: Path) -> None:
        self._files = folder / "arrays"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / "lock", mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise StartError(
                f"another server is using {folder}; give each its own --state-dir"
            ) from None
        try:
            self._open(folder)
        except Exception:
            self._lock.release()
            raise

    def _open(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / DATABASE, isolation_level=None)
        [version] = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise StartError(f"{folder} has format {version}, and needs a newer agglo")
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "secure_delete = ON"):
            self._db.execute(f"PRAGMA {pragma}")
        if version == 0:
            self._db.executescript(_SCHEMA)
        self._files.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(folder)
        for path in self._files.iterdir():
            if re.fullmatch(r"[0-9a-f]{16}\.(input|result)", path.name):
                records = self._select("id = ?", path.stem)
                if not records or path in self._needless_files(records[0]):
                    path.unlink()

    def input_path(self, job_id: str) -> Path:
        """The upload as it came."""
        return self._files / f"{job_id}.input"

    def result_path(self, job_id: str) -> Path:
        """The linkage, and after it the attachment."""
        return self._files / f"{job_id}.result"

    def require_space(self, size: int) -> None:
        if shutil.disk_usage(self._files).free < size + _HEADROOM_BYTES:
            raise StatusError(*DISK_FULL)

    def write_result_file(self, job_id: str, input_bytes: int, output_bytes: int) -> None:
        """Take the result's space now, so that no later upload can fill the disk under the job."""
        with (
            self.input_path(job_id).open("rb") as source,
            self.result_path(job_id).open("xb") as result,
        ):
            result.write(bytes(output_bytes))
            source.seek(input_bytes)
            shutil.copyfileobj(source, result)
            result.flush()
            os.fsync(result.fileno())
            os.fsync(source.fileno())
        _sync_folder(self._files)

    def add(self, record: Record) -> None:
        marks = ", ".join("?" * len(_NAMES))
        self._db.execute(f"INSERT INTO jobs ({_COLUMNS}) VALUES ({marks})", astuple(record))

    def save(self, record: Record) -> None:
        changes = ", ".join(f"{name} = :{name}" for name in _NAMES)
        self._db.execute(f"UPDATE jobs SET {changes} WHERE id = :id", vars(record))
        for path in self._needless_files(record):
            path.unlink(missing_ok=True)

    def _needless_files(self, record: Record) -> list[Path]:
        if record.status is None:
            return []
        # An error about the input points at a row, which only the attachment can name.
        result = (
            [] if record.status in ("OK", "INVALID_ARGUMENT") else [self.result_path(record.id)]
        )
        return [self.input_path(record.id), *result]

    def remove_files(self, job_id: str) -> None:
        self.input_path(job_id).unlink(missing_ok=True)
        self.result_path(job_id).unlink(missing_ok=True)

    def delete(self, job_id: str) -> None:
        self.remove_files(job_id)  # first, as on a full disk the database may need their space
        self._db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))

    def find(self, owner: str, job_id: str) -> Record | None:
        return next(iter(self._select("owner = ? AND id = ?", owner, job_id)), None)

    def find_request(self, owner: str, request_id: str) -> Record | None:
        return next(iter(self._select("owner = ? AND request_id = ?", owner, request_id)), None)

    def unfinished(self) -> list[Record]:
        return self._select("ended IS NULL ORDER BY number")

    def ended_before(self, moment: float) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT id FROM jobs WHERE ended < ?", [moment])]

    def page(self, owner: str, after: int) -> tuple[list[Record], int | None]:
        """Some records, less their large `started`, and the `after` of the next page."""
        columns = ", ".join("NULL" if name == "started" else name for name in _NAMES)
        rows = self._db.execute(
            f"SELECT number, {columns} FROM jobs WHERE owner = ? AND number > ? "
            "ORDER BY number LIMIT ?",
            (owner, after, _PAGE),
        ).fetchall()
        return [Record(*row[1:]) for row in rows], rows[-1][0] if len(rows) == _PAGE else None

    def _select(self, condition: str, *values: object) -> list[Record]:
        query = f"SELECT {_COLUMNS} FROM jobs WHERE {condition}"
        return [Record(*row) for row in self._db.execute(query, values)]


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
