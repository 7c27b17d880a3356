"""What all results share."""

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_REQUIRED = object()

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:  # `typing` has it from Python 3.11

    def dataclass_transform(**_):
        return lambda cls: cls


@cache
def _declared(cls: type) -> dict[str, tuple[Any, Any]]:
    """Return the type and default of each field. What a user's subclass declares is its own affair."""
    ours = [base for base in cls.__mro__[::-1] if base.__module__.startswith("gitsnap.")][1:]
    types = {name: kind for base in ours for name, kind in base.__annotations__.items()}
    return {
        name: (kind, getattr(ours[-1], name, _REQUIRED))
        for name, kind in types.items()
        if not hasattr(Result, name)
    }


@cache
def _layout(cls: type) -> tuple[dict[str, Any], set[str]]:
    defaults = {name: default for name, (_, default) in _declared(cls).items()}
    return defaults, {name for name, default in defaults.items() if default is _REQUIRED}


@cache
def _twin(cls: type) -> type:
    """Return a dataclass with the same fields."""
    from dataclasses import make_dataclass  # loads inspect

    fields: Any = [(name, *(row[:1] if row[1] is _REQUIRED else row)) for name, row in _declared(cls).items()]
    return make_dataclass(cls.__name__, fields, frozen=True, kw_only=True, eq=False, repr=False)


class _OfTheTwin:
    """An attribute by which `dataclasses` or `inspect` knows a dataclass."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, _: object, cls: Any) -> Any:
        import inspect  # loads ast and dis

        is_signature = self._name == "__signature__"
        if cls is Result or (is_signature and cls.__init__ is not Result.__init__):
            raise AttributeError(self._name)
        return inspect.signature(_twin(cls)) if is_signature else getattr(_twin(cls), self._name)


def _refuse_change(_: object, name: str, *__: object) -> NoReturn:
    from dataclasses import FrozenInstanceError  # loads inspect

    raise FrozenInstanceError(f"cannot change field {name!r}")


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Result:
    """The base of all results. Fields that start with an underscore are not public.

    Each is a frozen dataclass to whoever asks. Making them so at import would add a tenth to a command.
    """

    __test__ = False  # keeps pytest from collecting TestRun and its kin in users' suites
    _json_names: ClassVar[Mapping[str, str]] = {}
    _never_in_json: ClassVar[tuple[str, ...]] = ()
    _absent_if_none: ClassVar[tuple[str, ...]] = ()

    if not TYPE_CHECKING:
        __dataclass_fields__, __dataclass_params__, __signature__ = _OfTheTwin(), _OfTheTwin(), _OfTheTwin()
        __match_args__ = ()
        __setattr__ = __delattr__ = _refuse_change

        def __init__(self, **fields):
            defaults, required = _layout(type(self))
            vars(self).update(defaults, **fields)
            if len(vars(self)) > len(defaults) or not required.issubset(fields):
                _twin(type(self))(**fields)  # raises the usual TypeError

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


_Same = TypeVar("_Same", bound=Result)


def replaced(result: _Same, **changes: Any) -> _Same:
    """Return a copy with these fields changed, as `dataclasses.replace` does without its import."""
    return type(result)(**vars(result) | changes)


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
