"""The wire, as a program in another language would use it."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from google.protobuf import json_format
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import agglo
from agglo_proto.network import NO_PROXY
from agglo_proto.v1 import clustering_pb2 as pb
from agglo_proto.v1.clustering_pb2_grpc import ClusteringServiceStub
from agglo_server.probe import is_serving
from benchmarks.malformed import wrong_answers


@pytest.fixture
def channel(server_address):
    with grpc.insecure_channel(server_address, NO_PROXY) as channel:
        yield channel


def cluster(channel, request):
    message = json_format.ParseDict(request, pb.ClusterRequest())
    return json_format.MessageToDict(ClusteringServiceStub(channel).Cluster(message))


def test_plain_numbers_give_labels_or_merges(channel):
    request = {"rows": [[0], [2], [7]], "options": {"method": "single"}}
    assert cluster(channel, request | {"cut": {"height": 2}})["labels"] == [0, 0, 1]
    assert cluster(channel, request)["merges"][1] == {"left": 2, "right": 3, "height": 5, "size": 3}
    weighted = cluster(channel, {"rows": [[0], [4], [9]], "weights": [3, 1, 1]})
    assert weighted["merges"][0]["height"] == pytest.approx(4.89897949)


@pytest.mark.parametrize(
    ("rows", "words"),
    [([[1, 2], [3]], "row 1 has 1"), ([[1, None]], "row 0, column 1"), ([], "no rows")],
)
def test_plain_numbers_are_checked(channel, rows, words):
    with pytest.raises(grpc.RpcError, match=words) as caught:
        cluster(channel, {"rows": rows})
    assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT


def test_points_take_thousands_of_embeddings(channel):
    data = np.random.default_rng(0).normal(size=(2000, 384))
    request = pb.ClusterRequest(points=[{"values": row} for row in data.tolist()], cut={"k": 7})
    labels = ClusteringServiceStub(channel).Cluster(request).labels
    assert labels == agglo.labels(data, k=7).tolist()


def test_the_log_has_the_status_that_the_client_got(scripted):
    server = scripted().start()
    stub, point = server.stub(), pb.Point(values=[0.5] * 100_000)
    for request, status, words in (
        ({"points": [point] * 90}, "RESOURCE_EXHAUSTED", "in chunks"),
        ({"rows": [[0.5] * 100_000] * 4}, "RESOURCE_EXHAUSTED", "use points"),
        ({"rows": [[], []]}, "INVALID_ARGUMENT", "fill points"),
        ({"rows": [[1]], "points": [point]}, "INVALID_ARGUMENT", "not both"),
        ({"points": [point, {}]}, "INVALID_ARGUMENT", "row 1 has 0"),
    ):
        with pytest.raises(grpc.RpcError, match=words) as caught:
            stub.Cluster(pb.ClusterRequest(**request))
        assert caught.value.code().name == server.log()[-1]["status"] == status


def test_chunks_may_split_a_number(channel):
    content = np.array([0.0, 1, 5]).tobytes()
    first = pb.ComputeRequest(upload=pb.Upload(shape=[3]), task=pb.Task(cut=pb.Cut(k=2)))
    rest = [pb.ComputeRequest(chunk=content[start : start + 5]) for start in range(0, 24, 5)]
    responses = ClusteringServiceStub(channel).Compute(iter([first, *rest]))
    records = b"".join(event.labels.records for each in responses for event in each.events)
    assert np.frombuffer(records, "<i8").tolist() == [0, 0, 1]


def test_malformed_requests_get_their_statuses(server_address):
    assert wrong_answers(server_address, count=300, seed=0) == []


def test_health_reflection_and_info(server_address, channel, client):
    assert is_serving(server_address)
    database = ProtoReflectionDescriptorDatabase(channel)
    assert "agglo.v1.ClusteringService" in database.get_services()
    assert database.FindFileContainingSymbol("agglo.v1.ClusteringService").package == "agglo.v1"
    info = client.info()
    assert info.devices[0] == "cpu" and info.limits["max_columns"] == 1_000_000


def test_too_many_distances_are_refused_from_the_shape(client):
    with pytest.raises(agglo.CapacityError, match="max-distance-bytes"):
        client.distances(np.zeros(30_000))


def test_a_proxy_variable_does_not_capture_the_connection(server_address, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    with agglo.Client(server_address) as client:
        assert client.info().devices


def test_an_answer_that_ends_early_is_no_tree(kind):
    def started_only(requests, context):
        yield pb.ComputeResponse(events=[{"started": {"rows": 3}}]).SerializeToString()

    methods = {"Compute": grpc.stream_stream_rpc_method_handler(started_only)}
    handler = grpc.method_handlers_generic_handler("agglo.v1.ClusteringService", methods)
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        client = kind(f"127.0.0.1:{port}")
        with client, pytest.raises(agglo.ServerError, match="before it was whole"):
            client.cluster([0, 1, 5])
    finally:
        server.stop(None)
