"""Addresses, sizes and settings on which the two ends of a connection must agree."""

import ipaddress
import re

from agglo_kernels.errors import InputError

DEFAULT_ADDRESS = "127.0.0.1:50051"
CHUNK_BYTES = 1 << 20
JOB_KEY_HEADER = "agglo-job-key"

# Pings find a peer that has vanished, so that its work is stopped or its job is watched anew.
KEEPALIVE = (
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.keepalive_timeout_ms", 30_000),
    ("grpc.http2.ping_timeout_ms", 30_000),  # newer gRPC waits for this, not for the line above
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
)
# Otherwise the variable http_proxy captures even loopback.
NO_PROXY = (("grpc.enable_http_proxy", 0),)


def split_address(address: str) -> tuple[str, int]:
    """The host and port of HOST:PORT or [IPV6]:PORT."""
    found = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", address)
    if not found or int(found[3]) > 65535:
        raise InputError(f"expected an address such as {DEFAULT_ADDRESS}, not {address!r:.80}")
    return found[1] or found[2], int(found[3])


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
