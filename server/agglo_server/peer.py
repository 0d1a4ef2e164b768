"""Which user of this machine is at the other end of a loopback connection. Only Linux tells."""

import socket
import struct
import sys
from ipaddress import ip_address
from urllib.parse import unquote

from agglo_proto.network import split_address

# From sock_diag(7): a netlink header and inet_diag_req_v2, then the same header and inet_diag_msg.
_QUERY = struct.Struct("=IHHII BBxxI 2s2s16s16sI8s")
_ANSWER = struct.Struct("=4xH10x xB2x48x 12xII")
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, _TCP_LISTEN = 4, 20, 1, 10


def user_of(peer: str, server: str) -> int | None:
    """The uid that owns the socket from `peer` (as gRPC writes it) to the address `server`."""
    if sys.platform != "linux":
        return None
    peer_host, peer_port = split_address(unquote(peer.partition(":")[2]))
    host, port = split_address(server)
    source = ip_address(peer_host)
    if host == "localhost":
        host = "127.0.0.1" if source.version == 4 else "::1"
    query = _QUERY.pack(
        *(_QUERY.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST, 0, 0),
        socket.AF_INET if source.version == 4 else socket.AF_INET6,
        *(socket.IPPROTO_TCP, 0xFFFFFFFF),  # in any state
        *(peer_port.to_bytes(2), port.to_bytes(2), source.packed, ip_address(host).packed),
        *(0, b"\xff" * 8),  # on any interface, with any cookie
    )
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(query)
            answer = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    kind, state, uid, inode = _ANSWER.unpack_from(answer.ljust(_ANSWER.size, b"\0"))
    # A closed socket has no inode and shows uid 0. With no match, a listener may be found instead.
    return uid if kind == _SOCK_DIAG_BY_FAMILY and inode and state != _TCP_LISTEN else None
