"""Generated requests that are wrong in one way each, with the statuses that they should get."""

import math
import random
from collections.abc import Iterator
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import Message

from agglo_kernels.forms import FORMS
from agglo_proto.messages import SERVICE
from agglo_proto.network import NO_PROXY
from agglo_proto.v1 import clustering_pb2 as pb

INVALID, TOO_LARGE = "INVALID_ARGUMENT", "RESOURCE_EXHAUSTED"
Case = tuple[str, str, list[Message | bytes], str]
"""The fault, the method, its requests and the right status."""


def _text(rng: random.Random) -> str:
    return "?" + "".join(rng.choices("az09 '\"\\/%;.\n\0é😀", k=rng.choice([1, 8, 30_000])))


def _bad_options(rng: random.Random) -> pb.Options:
    return rng.choice(
        [
            *(pb.Options(**{name: _text(rng)}) for name in ("method", "metric", "scale", "device")),
            pb.Options(method="ward", metric="cosine"),
            pb.Options(metric="minkowski", p=rng.choice([0, 0.5, -1, math.nan])),
            pb.Options(metric="precomputed", scale="unit"),
            pb.Options(p=2),
        ]
    )


def _bad_cut(rng: random.Random, rows: int) -> pb.Cut:
    ks = (pb.Cut(k=k) for k in (0, -1, rows + 1, 2**63 - 1))
    return rng.choice([pb.Cut(), pb.Cut(height=math.nan), pb.Cut(height=-rng.random()), *ks])


def _bad_uploads(rng: random.Random) -> Iterator[Case]:
    shape = rows, columns = rng.randint(2, 9), rng.randint(1, 5)
    numbers = np.array([rng.random() for _ in range(rows * columns)])
    data = numbers.tobytes()
    for method, kind in (("Compute", pb.ComputeRequest), ("SubmitJob", pb.SubmitJobRequest)):

        def first(chunk: bytes = data, kind: Any = kind, **upload: Any) -> Any:
            return kind(upload=pb.Upload(**({"shape": shape} | upload)), chunk=chunk)

        yield "short", method, [first(data[: rng.randrange(len(data))])], INVALID
        yield "long", method, [first(), kind(chunk=bytes(rng.randint(1, 99)))], INVALID
        yield "no weights", method, [first(weighted=True)], INVALID
        yield "no header", method, [kind(chunk=data)], INVALID
        yield "two headers", method, [first(b""), first()], INVALID
        yield "number type", method, [first(number_type=rng.randint(3, 2**31 - 1))], INVALID
        part = {"name": rng.choice(["edges", "values", "bits", ""]), "shape": [rows * columns]}
        form = rng.choice([*FORMS, _text(rng)])
        parts = {"number_type": pb.NUMBER_TYPE_PARTS, "parts": [part] * rng.randrange(4)}
        yield "parts", method, [first(form=form, **parts)], INVALID
        flat = rng.choice([[], [0], [0, 3], [2**40, 0], [1] * rng.choice([3, 5000])])
        yield "shape", method, [first(b"", shape=flat)], INVALID
        vast = rng.choice([[2**64 - 1] * 2, [2**63], [1, 2**32], [10**8, 10**6]])
        yield "vast shape", method, [first(shape=vast)], TOO_LARGE
        yield "vast message", method, [first(bytes(5 << 20))], TOO_LARGE
        request = first()
        head = request.task if method == "Compute" else request.submission
        head.options.CopyFrom(_bad_options(rng))
        yield "options", method, [request], INVALID

    def compute(chunk: bytes, weighted: bool = False, **task: Any) -> list[Message | bytes]:
        upload = pb.Upload(shape=shape, weighted=weighted)
        return [pb.ComputeRequest(upload=upload, task=pb.Task(**task), chunk=chunk)]

    weights = np.ones(rows)
    weights[rng.randrange(rows)] = rng.choice([0, -1, math.nan, math.inf])
    yield "weights", "Compute", compute(data + weights.tobytes(), weighted=True), INVALID
    yield "cut", "Compute", compute(data, cut=_bad_cut(rng, rows)), INVALID
    yield "no distances", "Compute", compute(data, options={"metric": "precomputed"}), INVALID
    yield (
        "no device",
        "Compute",
        compute(data, options={"device": "cuda:99"}),
        "FAILED_PRECONDITION",
    )
    numbers[rng.randrange(len(numbers))] = rng.choice([math.nan, math.inf, -math.inf])
    yield "not finite", "Compute", compute(numbers.tobytes()), INVALID
    for submission, status in (
        (pb.Submission(request_id="x" * rng.randint(129, 9999)), INVALID),
        (pb.Submission(attachment_bytes=2**64 - 1), TOO_LARGE),
    ):
        request = pb.SubmitJobRequest(upload={"shape": shape}, submission=submission, chunk=data)
        yield "submission", "SubmitJob", [request], status


def _other_faults(rng: random.Random, job: str) -> Iterator[Case]:
    method = rng.choice(list(SERVICE.methods_by_name))
    yield "no request", method, [], INVALID
    yield "not protobuf", method, [b"\x0f" + rng.randbytes(rng.randint(0, 200))], INVALID
    whole = pb.GetJobRequest(id=_text(rng)).SerializeToString()
    yield "cut-off message", method, [whole[: rng.randrange(1, len(whole))]], INVALID
    yield "no such method", f"Do{rng.randrange(999)}", [b""], "UNIMPLEMENTED"
    about_job = rng.choice(["GetJob", "WatchJob", "CancelJob", "DeleteJob", "CutJob"])
    yield "no such job", about_job, [whole], "NOT_FOUND"
    yield "step", "WatchJob", [pb.WatchJobRequest(id=job, from_step=rng.randint(3, 2**63))], INVALID
    yield "cut", "CutJob", [pb.CutJobRequest(id=job, cut=_bad_cut(rng, 3))], INVALID
    yield "page", "ListJobs", [pb.ListJobsRequest(page_token=_text(rng))], INVALID
    table = pb.ClusterRequest()
    for row in ([1, 2], rng.choice([[], [1], [1, 2, 3], [1, "2"], [None, 2], [[1], 2], [True, 1]])):
        table.rows.add().extend(row)
    yield "table", "Cluster", [table], INVALID
    points = [{"values": [1, 2]}, {"values": rng.choice([[], [1], [1, 2, 3], [1, math.nan]])}]
    yield "points", "Cluster", [pb.ClusterRequest(points=points)], INVALID


def wrong_answers(address: str, count: int, seed: int) -> list[str]:
    """Send that many malformed requests, and describe each answer that was not the right one."""
    rng = random.Random(seed)
    with grpc.insecure_channel(address, NO_PROXY) as channel:

        def send(method: str, requests: list[Message | bytes]) -> list[bytes]:
            encoded = (r if isinstance(r, bytes) else r.SerializeToString() for r in requests)
            return list(
                channel.stream_stream(f"/{SERVICE.full_name}/{method}")(encoded, timeout=60)
            )

        sound = pb.SubmitJobRequest(upload={"shape": [3]}, chunk=np.arange(3.0).tobytes())
        job = pb.SubmitJobResponse.FromString(send("SubmitJob", [sound])[0]).job.id
        cases: list[Case] = []
        wrong = []
        for _ in range(count):
            cases = cases or [*_bad_uploads(rng), *_other_faults(rng, job)]
            fault, method, requests, expected = cases.pop()
            try:
                send(method, requests)
                status = "OK"
            except grpc.RpcError as error:
                status = error.code().name if error.details() else "no message"
            if status != expected:
                wrong.append(f"{fault} to {method}: {status}, not {expected}")
        send("DeleteJob", [pb.DeleteJobRequest(id=job)])
    return wrong
