"""Records to and from msgpack. A record's annotations are its schema, checked on every read."""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgpack

from gitsnap.errors import SnapError
from gitsnap.git.reader import damaged

FORMAT = 1
MAX_RECORD_BYTES = 64 << 20
MAX_ITEMS = 1 << 22
_TOO_SMALL_TO_HARM = 2048
_WORTH_REMEMBERING = range(4, 1000)
_NO_DEFAULT = object()
_YEAR_3000_MS = 32_503_680_000_000

# Stored as bytes, since file and branch names need not be UTF-8.
Path = Annotated[str, "bytes"]
# These reach git's command line and file names, so fetched ones must have exactly this shape.
Oid = Annotated[str, "[0-9a-f]{40}|[0-9a-f]{64}"]
RecordId = Annotated[str, "[0-9]{8}T[0-9]{6}-[0-9a-f]{6}"]
Token = Annotated[str, "[0-9a-f]{16,64}"]
Time = Annotated[int, "milliseconds"]

Fields = dict[str, Any]
Part = TypeVar("Part", bound=tuple[Any, ...])
_Convert = Callable[[Any], Any]


def encode(*parts: tuple[Any, ...], keeping: Fields | None = None) -> bytes:
    """Pack the fields of all parts as one map. `keeping` carries over keys that a later release wrote."""
    fields: Fields = {"format": FORMAT, **(keeping or {})}
    for part in parts:
        fields.update(_writer(type(part))(part))
    packed: bytes = msgpack.packb(fields, unicode_errors="replace")
    if len(packed) > MAX_ITEMS:
        try:
            unpack(packed)
        except SnapError:
            raise SnapError(
                "too-large", "there are too many paths to record", "leave some out with snap.exclude"
            ) from None
    return packed


def _parse(payload: bytes) -> Any:
    if len(payload) > MAX_RECORD_BYTES:
        raise ValueError
    if len(payload) <= _TOO_SMALL_TO_HARM:  # by itself, msgpack allows no array more items than it has bytes
        return msgpack.unpackb(payload, use_list=False)
    # msgpack allocates an array at its claimed length. Skipping allocates nothing, and proves the claims.
    trial = msgpack.Unpacker(max_buffer_size=len(payload))
    trial.feed(payload)
    trial.skip()
    items = 0

    def counted(container: Any) -> Any:
        nonlocal items
        items += len(container) + 1
        if items > MAX_ITEMS:
            raise ValueError
        return container

    hook = counted if len(payload) > MAX_ITEMS // 2 else None  # a shorter one cannot hold too many
    return msgpack.unpackb(
        payload, use_list=False, max_array_len=MAX_ITEMS, max_map_len=4096, list_hook=hook, object_hook=hook
    )


def unpack(payload: bytes) -> Fields:
    try:
        fields = _parse(payload)
    except (ValueError, TypeError, OverflowError, msgpack.UnpackException):
        raise damaged("a record is not valid msgpack") from None
    version = fields.get("format") if isinstance(fields, dict) else None
    if type(version) is not int or version < 1:
        raise damaged("a record has no format number")
    if version > FORMAT:
        raise SnapError(
            "newer-format",
            f"it is stored in format {version}, and this gitsnap reads {FORMAT}",
            "upgrade gitsnap",
        )
    checked: Fields = fields
    return checked


def decode(kind: type[Part], fields: Fields) -> Part:
    try:
        record: Part = _reader(kind)(fields)
    except (TypeError, ValueError) as error:
        raise damaged(f"a record is malformed: {error}") from None
    return record


def _optional(annotation: Any) -> Any:
    arguments = get_args(annotation)
    return arguments[0] if get_origin(annotation) in (Union, type(int | None)) else None


def _for_lists(item: Any, convert: _Convert) -> _Convert:
    """Return `convert`, remembering its last list of records: the next snapshot mostly has the same."""
    if not (isinstance(item, type) and issubclass(item, tuple)):
        return convert
    last: tuple[object, object] = (), convert(())

    def remembering(values: Any) -> Any:
        nonlocal last
        if type(values) is not tuple or len(values) not in _WORTH_REMEMBERING:
            return convert(values)
        if (known := last)[0] != values:
            last = known = values, convert(values)
        return known[1]

    return remembering


@cache
def _writer(annotation: Any) -> _Convert:
    if annotation == Path:
        return os.fsencode
    if inner := _optional(annotation):
        write = _writer(inner)
        return lambda value: None if value is None else write(value)
    if get_origin(annotation) is tuple:
        write = _writer(item := get_args(annotation)[0])
        return _for_lists(item, lambda values: list(map(write, values)))
    if isinstance(annotation, type) and issubclass(annotation, tuple):
        writers = [(name, _writer(kind)) for name, kind in annotation.__annotations__.items()]
        return lambda record: {
            name: write(value) for (name, write), value in zip(writers, record, strict=True)
        }
    return lambda value: value


def _checked(kind: type, test: _Convert | None = None) -> _Convert:
    def check(value: Any) -> Any:
        if type(value) is not kind or (test and not test(value)):
            raise TypeError(f"a field is not a valid {kind.__name__}")
        return value

    return check


def _path(value: Any) -> str:
    if type(value) is not bytes or 0 in value:
        raise TypeError("a field is not a valid path")
    return os.fsdecode(value)


@cache
def _reader(annotation: Any) -> _Convert:
    if annotation == Path:
        return _path
    if annotation == Time:
        return _checked(int, lambda time: 0 <= time < _YEAR_3000_MS)
    if annotation is float:  # JSON has no NaN or infinity
        return _checked(float, lambda number: abs(number) < float("inf"))
    if get_origin(annotation) is Annotated:
        return _checked(str, re.compile(get_args(annotation)[1]).fullmatch)
    if inner := _optional(annotation):
        read = _reader(inner)
        return lambda value: None if value is None else read(value)
    if get_origin(annotation) is tuple:
        read, check = _reader(item := get_args(annotation)[0]), _checked(tuple)
        return _for_lists(item, lambda values: values if values == () else tuple(map(read, check(values))))
    if issubclass(annotation, tuple):
        return _record_reader(annotation)
    return _checked(annotation)


def _record_reader(schema: Any) -> _Convert:
    """Return the reader of a named tuple. A long log needs it often, so it makes few calls."""
    check, defaults = _checked(dict), schema._field_defaults
    plain_types = {kind: bare for bare in (str, int, bool) for kind in (bare, bare | None)}
    plan = [
        (name, defaults.get(name, _NO_DEFAULT), plain_types.get(kind), _reader(kind))
        for name, kind in schema.__annotations__.items()
    ]

    def read(fields: Any) -> Any:
        if type(fields) is not dict:
            check(fields)
        values = []
        for name, default, plain, convert in plan:
            value = fields.get(name, default)
            if value is not default:
                values.append(value if type(value) is plain else convert(value))
            elif default is _NO_DEFAULT:
                raise TypeError(f"it has no {name}")
            else:
                values.append(default)
        return tuple.__new__(schema, values)

    return read


def storable_time(seconds: float) -> int:
    """Return a file's time, which can be anything, within the range that a record holds."""
    return min(max(int(seconds * 1000), 0), _YEAR_3000_MS - 1)
