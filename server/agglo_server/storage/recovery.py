"""At start, reconcile the files with the database, which may be empty, old or of format 1."""

import re
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from agglo_kernels.analysis.nodes import check_linkage
from agglo_kernels.errors import InputError
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_server.checksums import Checksums
from agglo_server.errors import damaged
from agglo_server.jobs.spec import spec_of
from agglo_server.logs import log
from agglo_server.storage.database import Record
from agglo_server.storage.store import Store


def recover(store: Store) -> None:
    _clear_interrupted_writes(store)
    for record in store.database.without_checksums():
        _add_checksums(store, record)
        store.save(record)
    for record in store.database.unfinished():
        if not store.input_path(record.id).exists():
            _end_without_input(store, record)


def _clear_interrupted_writes(store: Store) -> None:
    statuses, unknown = store.database.statuses(), []
    pattern = re.compile(r"([0-9a-f]{16})\.(input|result|result\.part)")
    found = (pattern.fullmatch(path.name) for path in store.arrays.iterdir())
    for job_id in sorted({name[1] for name in found if name}):
        if job_id in statuses:
            if store.part_path(job_id).exists() and not store.result_path(job_id).exists():
                store.publish(job_id)
            store.remove_obsolete_files(job_id, statuses[job_id])
        elif store.result_path(job_id).exists():
            unknown.append(job_id)
        else:
            store.remove_files(job_id)  # an upload that was never accepted
    message = "the database does not know these jobs, so their files are left as they are"
    _report(store, message, unknown)
    succeeded = (job_id for job_id, status in statuses.items() if status == "OK")
    missing = [job_id for job_id in succeeded if not store.result_path(job_id).exists()]
    _report(store, "the results of these jobs are missing", missing)


def _report(store: Store, message: str, job_ids: list[str]) -> None:
    if job_ids:
        log.warning(message, folder=str(store.arrays), count=len(job_ids), jobs=job_ids[:100])


def _end_without_input(store: Store, record: Record) -> None:
    """An input is removed when its job ends, so the database may just have missed that end."""
    record.ended, record.status = time.time(), "OK"
    _add_checksums(store, record)
    if record.merge_checksums is None or record.started is None:
        record.status, record.error = "DATA_LOSS", str(damaged(record.id, "upload"))
    else:
        log.warning("the database missed the end of a job, whose result is whole", job=record.id)
    store.save(record)


def _add_checksums(store: Store, record: Record) -> None:
    """Add checksums to the parts that look intact. Reading any other part gives DATA_LOSS."""
    spec = spec_of(pb.SubmitJobRequest.FromString(record.request))
    result = store.result_path(record.id)
    if record.attachment_checksums is None:
        place = result, spec.output_bytes
        if record.status is None:  # this copy is checked by the upload's digest
            place = store.input_path(record.id), spec.input_bytes
        with suppress(OSError):
            attachment = _read(*place, spec.attachment_bytes)
            record.attachment_checksums = Checksums().update(attachment).digest()
    if record.status == "OK":
        with suppress(OSError, InputError):
            merges = _read(result, 0, spec.output_bytes)
            check_linkage(np.frombuffer(merges, "<f8").reshape(-1, 4))
            record.merge_checksums = Checksums().update(merges).digest()


def _read(path: Path, offset: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        if len(content := file.read(size)) < size:
            raise OSError(f"{path} is too short")
        return content
