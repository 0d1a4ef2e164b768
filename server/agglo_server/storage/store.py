"""The state folder: a row in the database for each job, and beside it the job's files.

A submit writes ID.input and ID.result.part, adds the row, and only then renames the second file
to ID.result. So that name proves that a job was accepted, even if the database has been lost.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from agglo_proto.network import CHUNK_BYTES
from agglo_server.checksums import Checksums
from agglo_server.disk import sync
from agglo_server.errors import DISK_FULL, StartError, StatusError
from agglo_server.storage.database import Database, Record

DATABASE, ARRAYS = "jobs.sqlite3", "arrays"
_HEADROOM_BYTES = 16 << 20
"""Left free by uploads, so that the jobs already accepted can still be recorded."""


class Store:
    def __init__(self, folder: Path) -> None:
        self.arrays = folder / ARRAYS
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / "lock", mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise StartError(
                f"another server is using {folder}; give each its own --state-dir"
            ) from None
        try:
            self.database = Database(folder / DATABASE)
            self.arrays.mkdir(mode=0o700, exist_ok=True)
            _sync_folder(folder)
        except Exception:
            self._lock.release()
            raise

    def input_path(self, job_id: str) -> Path:
        """The upload as it came."""
        return self.arrays / f"{job_id}.input"

    def result_path(self, job_id: str) -> Path:
        """The linkage, and after it the attachment."""
        return self.arrays / f"{job_id}.result"

    def part_path(self, job_id: str) -> Path:
        """The result file of a job that is not yet accepted."""
        return self.arrays / f"{job_id}.result.part"

    def bytes_of(self, job_id: str) -> int:
        total = 0
        for path in (self.input_path, self.result_path):
            with suppress(FileNotFoundError):
                total += path(job_id).stat().st_size
        return total

    def require_space(self, size: int) -> None:
        if shutil.disk_usage(self.arrays).free < size + _HEADROOM_BYTES:
            raise StatusError(*DISK_FULL)

    def write_result_file(self, record: Record, input_bytes: int, output_bytes: int) -> None:
        """Allocate the result now, so that no later upload can fill the disk under the job."""
        checksums = Checksums()
        with (
            self.input_path(record.id).open("rb") as source,
            self.part_path(record.id).open("xb") as result,
        ):
            result.write(bytes(output_bytes))
            source.seek(input_bytes)
            while chunk := source.read(CHUNK_BYTES):
                checksums.update(chunk)
                result.write(chunk)
            result.flush()
            sync(result.fileno())
            sync(source.fileno())
        _sync_folder(self.arrays)
        record.attachment_checksums = checksums.digest()

    def add(self, record: Record) -> None:
        self.database.add(record)
        try:
            self.publish(record.id)
        except OSError:
            self.delete(record.id)
            raise

    def publish(self, job_id: str) -> None:
        self.part_path(job_id).rename(self.result_path(job_id))
        _sync_folder(self.arrays)

    def save(self, record: Record) -> None:
        self.database.save(record)
        self.remove_obsolete_files(record.id, record.status)

    def remove_obsolete_files(self, job_id: str, status: str | None) -> None:
        if status not in (None, "DATA_LOSS"):
            self.input_path(job_id).unlink(missing_ok=True)
            # An error about the input points at a row, which only the attachment can name.
            if status not in ("OK", "INVALID_ARGUMENT"):
                self.result_path(job_id).unlink(missing_ok=True)

    def remove_files(self, job_id: str) -> None:
        for path in (self.input_path, self.part_path, self.result_path):
            path(job_id).unlink(missing_ok=True)

    def delete(self, job_id: str) -> None:
        self.remove_files(job_id)  # first, as on a full disk the database may need their space
        self.database.delete(job_id)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)
