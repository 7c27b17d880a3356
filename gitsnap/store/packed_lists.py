"""Leaving a record's long list packed. Each snapshot lists all commits so far, which adds up to a square."""

import msgpack

from gitsnap.store.codec import FORMAT, Fields, unpack

EMPTY_LIST = b"\x90"
# By a list's first byte, the bytes that its header takes. A short list's takes one.
_HEADER_BYTES = {b"\xdc": 3, b"\xdd": 5}


def with_list_packed(payload: bytes, name: str) -> bytes:
    """Return a record whose field `name` unpacks to its own packed bytes. A malformed one stays as it is."""
    if name.encode() not in payload:
        return payload
    reader = msgpack.Unpacker(max_buffer_size=len(payload))
    reader.feed(payload)
    try:
        for _ in range(reader.read_map_header()):
            key, start = reader.unpack(), reader.tell()
            reader.skip()
            if key == name:
                end = reader.tell()
                return b"".join((payload[:start], msgpack.packb(payload[start:end]), payload[end:]))
    except (ValueError, TypeError, msgpack.UnpackException):
        pass
    return payload


def unpacked_list(name: str, packed: bytes) -> Fields:
    """Return a packed list as the field `name`, checked like a record."""
    return unpack(b"\x82" + b"".join(map(msgpack.packb, ("format", FORMAT, name))) + packed)


def added_in_front(old: bytes, new: bytes) -> bytes | None:
    """Return the packed list of what `new` has before the items of `old`, or None if it lacks those."""
    (old_count, old_items), (count, items) = _split(old), _split(new)
    if count < old_count or not items.endswith(old_items):
        return None
    return b"\xdd" + (count - old_count).to_bytes(4, "big") + items[: len(items) - len(old_items)]


def _split(packed: bytes) -> tuple[int, bytes]:
    size = _HEADER_BYTES.get(packed[:1], 1)
    return int.from_bytes(packed[1:size], "big") if size > 1 else packed[0] & 15, packed[size:]
