"""What all results share."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, ClassVar

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # `typing` has it from Python 3.11

    def dataclass_transform(**_):
        return lambda cls: cls


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Result:
    """The base of all results. Fields that start with an underscore are not public."""

    __test__ = False  # keeps pytest from collecting TestRun and its kin in users' suites
    _json_names: ClassVar[Mapping[str, str]] = {}
    _never_in_json: ClassVar[tuple[str, ...]] = ()
    _absent_if_none: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__.startswith("gitsnap."):  # a user's subclass may be decorated already
            dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    # Written once here, because generating them for each class would slow every command's start.
    def _public(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._public().items())
        return f"{type(self).__name__}({fields})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._public() == other._public()

    def __hash__(self) -> int:
        return hash(tuple(self._public().values()))

    def to_json(self) -> dict[str, Any]:
        """Return plain data, as the command line prints it with `--json`."""
        data = {}
        for name, value in self._public().items():
            if name in self._never_in_json or (value is None and name in self._absent_if_none):
                continue
            first, *rest = name.split("_")
            data[self._json_names.get(name, first + "".join(map(str.title, rest)))] = plain(value)
        return data


class Record(Result):
    """One row of a session's timeline. A kind from a later release arrives as this class."""

    id: str
    kind: str
    timestamp: datetime
    session: str
    message: str


def plain(value: object) -> Any:
    if isinstance(value, Result):
        return value.to_json()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return value


def moment(time_ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=time_ms)


def duration_text(milliseconds: int) -> str:
    minutes, seconds = divmod(max(0, milliseconds) // 1000, 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"
