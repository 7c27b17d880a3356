"""`--date`, and git's `log.date` in its absence."""

from datetime import datetime, timezone
from functools import cache

import click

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


def _choose(context: click.Context, parameter: click.Parameter, style: str | None) -> None:
    if not context.resilient_parsing:
        chosen = None if style is None else _checked(style)
        context.with_resource(showing_times_as(cache(lambda: chosen or _configured())))


date_option = click.option(
    "--date",
    metavar="FORMAT",
    expose_value=False,
    callback=_choose,
    help="Show times as git log --date would: iso, relative, format:%H:%M and so on. Default: log.date.",
)
