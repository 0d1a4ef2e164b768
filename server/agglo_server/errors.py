"""How an exception becomes a gRPC status."""

import errno
import sqlite3
import traceback
from typing import NamedTuple

from grpc import StatusCode

from agglo_proto.statuses import STATUS_OF_ERROR
from agglo_server.logs import log


class Failure(NamedTuple):
    code: StatusCode
    message: str


class StatusError(Exception):
    """Ends a call or a job with this status."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.failure = Failure(code, message)


class StartError(Exception):
    """The server, or its store, cannot start; the message says what to change."""


CANCELLED = Failure(StatusCode.ABORTED, "the job was cancelled")
DISK_FULL = Failure(StatusCode.RESOURCE_EXHAUSTED, "the server's disk is full")


def damaged(job_id: str, part: str) -> StatusError:
    """Log the damage, and return the error for the caller."""
    log.error("stored data is damaged or missing", job=job_id, part=part)
    message = f"the {part} of job {job_id} is damaged or missing on the server's disk"
    return StatusError(StatusCode.DATA_LOSS, f"{message}; delete the job and submit it again")


def is_damage(error: Exception) -> bool:
    sqlite_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    unreadable = isinstance(error, OSError) and error.errno == errno.EIO
    return unreadable or sqlite_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def failure_of(error: Exception) -> Failure:
    if isinstance(error, StatusError):
        return error.failure
    for kind, code in STATUS_OF_ERROR.items():
        if isinstance(error, kind):
            return Failure(code, str(error)[:1000])  # gRPC drops a status with a long message
    if isinstance(error, MemoryError):
        return Failure(StatusCode.RESOURCE_EXHAUSTED, "the server ran out of memory")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return DISK_FULL
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return DISK_FULL
    # The text of other errors may quote the data, so it stays out of the log.
    name = type(error).__name__
    if isinstance(error, OSError | sqlite3.Error | StartError):
        name += f": {error}"
    log.error("unexpected error", error=name, at="".join(traceback.format_tb(error.__traceback__)))
    code = StatusCode.DATA_LOSS if is_damage(error) else StatusCode.INTERNAL
    return Failure(code, f"the server failed with {name}")
