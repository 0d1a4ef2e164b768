"""A health check for containers: `python -m agglo_server.probe HOST:PORT` exits 0 if serving."""

import sys

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from agglo_proto.network import NO_PROXY


def is_serving(address: str) -> bool:
    with grpc.insecure_channel(address, NO_PROXY) as channel:
        check = health_pb2_grpc.HealthStub(channel).Check
        try:
            answer = check(health_pb2.HealthCheckRequest(), timeout=3)
        except grpc.RpcError:
            return False
    return bool(answer.status == answer.SERVING)


if __name__ == "__main__":
    sys.exit(0 if is_serving(sys.argv[1]) else 1)
