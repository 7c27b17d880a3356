"""The option `--date`."""

import click

from gitsnap.cli.date_choice import dates_as


def _choose(context: click.Context, parameter: click.Parameter, style: str | None) -> None:
    if not context.resilient_parsing:
        context.with_resource(dates_as(style))


date_option = click.option(
    "--date",
    metavar="FORMAT",
    expose_value=False,
    callback=_choose,
    help="Show times as git log --date would: iso, relative, format:%H:%M and so on. Default: log.date.",
)
