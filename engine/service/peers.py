"""Which user of this machine is at the other end of a loopback connection. Linux tells, through sock_diag(7)."""

import os
import socket
import struct
import sys
from functools import cache

Address = tuple[str, int]

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_REQUEST = 1
_ANY = 0xFFFFFFFF
_LISTENING = 10
_HEADER = struct.Struct("=IHHII")  # nlmsghdr
_REPLY = struct.Struct("=xB62xII")  # Of inet_diag_msg: the state, the user and the inode.


def is_another_user(client: Address | None, server: Address) -> bool:
    """Root is not counted: it can read the library anyway. A client that has already left is."""
    if sys.platform != "linux" or not can_tell_users_apart():
        return False
    return client is None or _user_at(client, server) not in (0, os.geteuid())


@cache
def can_tell_users_apart() -> bool:
    """Found by trying, since some sandboxes lack the interface."""
    if sys.platform != "linux":
        return False
    try:
        with (
            socket.create_server(("127.0.0.1", 0)) as listener,
            socket.create_connection(listener.getsockname()) as client,
        ):
            return _user_at(client.getsockname(), listener.getsockname()) == os.geteuid()
    except OSError:
        return False


def _user_at(client: Address, server: Address) -> int | None:
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    hosts = socket.inet_pton(family, client[0]), socket.inet_pton(family, server[0])
    request = (  # inet_diag_req_v2
        struct.pack("=BBxxI", family, socket.IPPROTO_TCP, _ANY)
        + struct.pack("!HH16s16sIII", client[1], server[1], *hosts, 0, _ANY, _ANY)
    )
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _REQUEST, 0, 0) + request)
        reply = kernel.recv(4096)
    if _HEADER.unpack_from(reply)[1] != _SOCK_DIAG_BY_FAMILY:
        return None
    state, user, inode = _REPLY.unpack_from(reply, _HEADER.size)
    # A closed socket has no inode and may be listed as root's. For one that is gone, a listener on its port answers.
    return int(user) if inode and state != _LISTENING else None
