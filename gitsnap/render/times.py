"""Times as text, in the formats of git's `--date`."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import datetime, timezone

from gitsnap.errors import SnapError

_AGES = ((86400 * 365, "year"), (86400 * 30, "month"), (86400, "day"), (3600, "hour"), (60, "minute"))
_LAYOUTS = {
    "default": "%a %b {day} %H:%M:%S %Y %z",
    "local": "%a %b {day} %H:%M:%S %Y",
    "human": "%b %d %H:%M",
    "iso": "%Y-%m-%d %H:%M:%S %z",
    "iso-strict": "{iso}",
    "rfc": "%a, {day} %b %Y %H:%M:%S %z",
    "short": "%Y-%m-%d",
    "raw": "{seconds} %z",
    "unix": "{seconds}",
}
_ALIASES = {"iso8601": "iso", "iso8601-strict": "iso-strict", "rfc2822": "rfc", "default-local": "local"}
_choice: ContextVar[Callable[[], str]] = ContextVar("date format", default=str)


@contextlib.contextmanager
def showing_times_as(choose: Callable[[], str]) -> Iterator[None]:
    """Within the block, show times in the format that `choose` returns, unless that is empty."""
    token = _choice.set(choose)
    try:
        yield
    finally:
        _choice.reset(token)


def format_chooser() -> Callable[[], str]:
    return _choice.get()


def when(moment: datetime, usual: str = "relative") -> str:
    """Return the time in the user's chosen format, else in the `usual` one."""
    return formatted(moment, format_chooser()() or usual)


def formatted(moment: datetime, style: str) -> str:
    """Return the time in the reader's zone, since records keep none."""
    local = moment.astimezone()
    name, colon, layout = style.partition(":")
    if colon and name in ("format", "format-local"):
        return local.strftime(layout)
    name = _ALIASES.get(style, style).removesuffix("-local")
    if name == "relative":
        return _age(moment)
    if (name := _ALIASES.get(name, name)) not in _LAYOUTS:
        known = ", ".join(["relative", *_LAYOUTS])
        raise SnapError("bad-usage", f"{style!r} is no date format", f"use {known} or format:STRFTIME")
    if "{" not in _LAYOUTS[name]:
        return local.strftime(_LAYOUTS[name])
    fields = {"day": local.day, "seconds": int(local.timestamp()), "iso": local.isoformat(timespec="seconds")}
    return local.strftime(_LAYOUTS[name].format(**fields))


def _age(moment: datetime) -> str:
    seconds = (datetime.now(timezone.utc) - moment).total_seconds()
    for span, unit in _AGES:
        if (number := int(seconds // span)) > 0:
            return f"{number} {unit}{'s' * (number > 1)} ago"
    return "just now"
