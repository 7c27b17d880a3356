"""The root command."""

from importlib import import_module

import click

from gitsnap.cli.exit import exit_code_of
from gitsnap.cli.terminal import say
from gitsnap.errors import SnapError

# Each task's commands, and the module that defines each. Only the one that runs is imported.
TASKS = {
    "Record a session": {
        "pre": "record",
        "checkpoint": "record",
        "post": "record",
        "test": "running",
        "run": "running",
    },
    "See what happened": {
        "report": "review",
        "diff": "review",
        "list": "review",
        "show": "review",
        "status": "review",
    },
    "Hand over the reasoning": {"save": "saving", "brief": "briefs", "why": "briefs"},
    "Get files back": {"backup": "restore", "rewind": "restore", "undo": "restore"},
    "Share": {"push": "share", "fetch": "share", "resume": "share"},
    "Look after the store": {"rotate": "upkeep", "purge": "upkeep", "fsck": "upkeep"},
    "Set up": {
        "install": "agents",
        "uninstall": "agents",
        "hook": "agents",
        "mcp": "agents",
        "completion": "manual",
        "help": "manual",
    },
}
_MODULES = {name: module for commands in TASKS.values() for name, module in commands.items()}


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"gitsnap.cli.{_MODULES[cmd_name]}")).values()
        found = next(
            member for member in members if isinstance(member, click.Command) and member.name == cmd_name
        )
        found.short_help = (found.help or "").partition("\n")[0]  # click would cut it short
        return found

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _MODULES and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], _MODULES, 1, 0.6)
            hint = f"did you mean: git snap {close[0]}" if close else "see them with: git snap -h"
            raise SnapError("bad-usage", f"{args[0]!r} is not a git snap command", hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in TASKS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(task):
                formatter.write_dl(
                    [(f"{name:<10}", command.get_short_help_str()) for name, command in commands.items()]
                )


@click.group(
    "git snap",
    cls=_Root,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Each command's options and examples: git snap COMMAND -h",
)
@click.version_option(package_name="gitsnap", message="git snap %(version)s")
@click.option("--json", "as_json", is_flag=True, help="With no command, print the status as JSON.")
@click.pass_context
def root(context: click.Context, as_json: bool) -> None:
    """Record what a coding session changed, why, and whether its tests passed; and give any file back.

    Start with `git snap pre`, work, then `git snap post`. With no command, it shows the status.
    """
    if context.invoked_subcommand is None:
        context.invoke(import_module("gitsnap.cli.review").status, as_json=as_json)
    elif as_json:
        raise click.UsageError("--json goes after the command")


def _run(args: list[str]) -> int:
    if args[:1] == ["__complete"]:
        from gitsnap.cli.completing import candidates

        say(candidates(root, args[1:]))
        return 0
    try:
        with root.make_context("git snap", args) as context:
            root.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        message, command = error.format_message(), error.ctx.command_path if error.ctx else "git snap"
        raise SnapError("bad-usage", message[:1].lower() + message[1:], f"see: {command} -h") from None
    except click.Abort:
        raise KeyboardInterrupt from None
    return 0


def run_cli(args: list[str]) -> int:
    return exit_code_of(lambda: _run(args))
