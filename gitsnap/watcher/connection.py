"""The watcher's end of one request. All that comes in is outside input."""

import contextlib
import os
import socket
import time
from typing import NamedTuple

from gitsnap.system.sockets import peer
from gitsnap.watcher import protocol

_PATIENCE_SECONDS = 1.0
_FIXED_FIELDS = 5


class Refused(Exception):
    """What was sent is no request."""


class ClientRequest(NamedTuple):
    """A command line, with its standard input. `colours` are those of its output and its errors."""

    version: str
    folder: str
    colours: tuple[str, str]
    args: list[str]
    variables: dict[str, str]
    data: bytes


class Connection:
    def __init__(self, link: socket.socket) -> None:
        self._link = link
        self._deadline = time.monotonic() + _PATIENCE_SECONDS

    def _exactly(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            self._link.settimeout(max(0.001, self._deadline - time.monotonic()))
            if not (block := self._link.recv(min(size - len(data), 1 << 16))):
                raise ConnectionResetError
            data += block
        return bytes(data)

    def _frame(self, tag: bytes) -> bytes:
        head = self._exactly(protocol.HEAD_BYTES)
        if head[:1] != tag or protocol.size_in(head) > protocol.MOST_BYTES:
            raise Refused("a malformed or oversized request")
        return self._exactly(protocol.size_in(head))

    def read_request(self) -> ClientRequest:
        """Return the request once its client has said that it still waits. Raise OSError if it has left."""
        if peer(self._link)[1] != os.geteuid():
            raise Refused("another user")
        fields = os.fsdecode(self._frame(protocol.REQUEST)).split("\0")
        data = self._frame(protocol.INPUT)
        count = fields[_FIXED_FIELDS - 1] if len(fields) > _FIXED_FIELDS else ""
        if not (count.isdecimal() and len(count) < 7 and int(count)):
            raise Refused("a malformed request")
        end = _FIXED_FIELDS + int(count)
        self._link.sendall(protocol.frame(protocol.READY))
        self._frame(protocol.GO)
        variables = dict(field.partition("=")[::2] for field in fields[end:])
        return ClientRequest(
            fields[0], fields[1], (fields[2], fields[3]), fields[_FIXED_FIELDS:end], variables, data
        )

    def send(self, *frames: tuple[bytes, bytes]) -> None:
        """Send frames, if the client is still there. What it asked for is recorded either way."""
        with contextlib.suppress(OSError):
            self._link.settimeout(_PATIENCE_SECONDS)
            self._link.sendall(b"".join(protocol.frame(*each) for each in frames))
