"""Which format times are shown in: the one given, else git's `log.date`."""

from contextlib import AbstractContextManager
from datetime import datetime, timezone
from functools import cache

from gitsnap.api.commands import preferences
from gitsnap.cli.terminal import is_watched
from gitsnap.errors import SnapError
from gitsnap.render.times import formatted, showing_times_as


def _checked(style: str) -> str:
    """Return the format that `style` stands for here. As in git, `auto:FORMAT` is only for a screen."""
    if style.startswith("auto:"):
        style = style.removeprefix("auto:") if is_watched() else "default"
    formatted(datetime.now(timezone.utc), style)
    return style


def _configured() -> str:
    try:
        return _checked(preferences().date_format())
    except SnapError:  # unset, or a format of a later git
        return ""


def dates_as(style: str | None) -> AbstractContextManager[None]:
    chosen = None if style is None else _checked(style)
    return showing_times_as(cache(lambda: chosen or _configured()))
