"""What the commands share: options, and the examples under each help text."""

from collections.abc import Callable
from typing import Any

import click

from gitsnap.api.snapshots import Snapshots
from gitsnap.errors import SnapError


def complete_session(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    try:
        return [info.name for info in Snapshots().sessions() if info.name.startswith(start)]
    except SnapError:
        return []


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
session_option = click.option(
    "-s",
    "--session",
    metavar="SESSION",
    shell_complete=complete_session,
    help="Use this session, not the current one.",
)
session_argument = click.argument(
    "name", metavar="[SESSION]", required=False, shell_complete=complete_session
)
message_option = click.option("-m", "--message", metavar="TEXT", help="Say what it is for.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask. Needed where there is no terminal.")
dry_run_option = click.option("-n", "--dry-run", is_flag=True, help="Show the plan and stop.")
at_option = click.option("--at", metavar="TIME", help='The state at a time, such as "10 minutes ago".')

# For commands whose first word that is not an option starts another program's command line.
RUNS_A_COMMAND: dict[str, Any] = {"allow_interspersed_args": False}


class Command(click.Command):
    """A command with examples. If it `takes_paths`, what follows `--` arrives as the parameter `paths`."""

    def __init__(
        self, *args: Any, examples: tuple[str, ...], takes_paths: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.examples = examples
        self.takes_paths = takes_paths

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not self.takes_paths:
            return super().parse_args(ctx, args)
        split = args.index("--") if "--" in args else len(args)
        ctx.allow_extra_args = True
        # Click would find its -h in another program's -Shello.
        verbatim = ctx.ignore_unknown_options and {"-h", "--help"}.isdisjoint(args[:split])
        rest = super().parse_args(ctx, ["--", *args[:split]] if verbatim else args[:split])
        if rest and not ctx.resilient_parsing:
            ctx.fail(f"paths go after --, as in: -- {rest[0]}")
        ctx.params["paths"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), *(["[-- PATH...]"] if self.takes_paths else [])]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for example in self.examples:
                formatter.write(f"  {example}\n")


def command(
    *examples: str, name: str | None = None, takes_paths: bool = False, **settings: Any
) -> Callable[[Callable[..., Any]], Command]:
    return click.command(
        name, cls=Command, examples=examples, takes_paths=takes_paths, context_settings=settings
    )


def one_session(argument: str | None, option: str | None) -> str | None:
    if None not in (argument, option) and argument != option:
        raise click.UsageError("name the session once, as the argument or with -s")
    return argument if argument is not None else option


def time_selector(time: str) -> str:
    """Return the selector that `--at TIME` stands for."""
    return f"@{{{time}}}"


def at_most_one(**flags: object) -> None:
    given = [f"--{name.replace('_', '-')}" for name, value in flags.items() if value not in (None, False, ())]
    if len(given) > 1:
        raise click.UsageError(f"{' and '.join(given)} cannot be used together")
