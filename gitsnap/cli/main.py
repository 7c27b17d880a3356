"""The root command."""

from importlib import import_module

import click

from gitsnap.cli.exit import exit_code_of
from gitsnap.cli.terminal import say
from gitsnap.errors import SnapError

# Each task's commands, by the module that defines them. Only the one that runs is imported.
_TASK_MODULES: dict[str, dict[str, tuple[str, ...]]] = {
    "Record a session": {
        "record": ("pre", "checkpoint", "post"),
        "running": ("test", "run"),
        "watch": ("watch",),
    },
    "See what happened": {"log": ("log",), "review": ("report", "diff", "list", "show", "status")},
    "Hand over the reasoning": {"saving": ("save",), "briefs": ("brief", "why")},
    "Get files back": {"restore": ("backup", "rewind", "undo")},
    "Sort the work out": {"history": ("bisect", "keep")},
    "Share": {"share": ("push", "fetch", "resume")},
    "Look after the store": {"upkeep": ("rotate", "purge", "fsck")},
    "Set up": {"agents": ("install", "uninstall", "hook", "mcp"), "manual": ("completion", "help")},
}
TASKS = {
    task: {name: module for module, names in modules.items() for name in names}
    for task, modules in _TASK_MODULES.items()
}
_EVERYDAY = {
    "install": "Have a coding agent record each of its turns.",
    "report": "What changed, and did the tests pass on it?",
    "log": "List the turns, each with its selector, such as @3.",
    "diff": "Show the patch of the session, or of one turn.",
    "undo": "Take a turn back, and keep the edits made since.",
    "save": "Write down the reasoning for the next session.",
}
_MODULES = {name: module for commands in TASKS.values() for name, module in commands.items()}


class _Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(import_module(f"gitsnap.cli.{_MODULES[cmd_name]}")).values()
        found = next(item for item in members if isinstance(item, click.Command) and item.name == cmd_name)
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

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Every day"):
            formatter.write_dl([(f"{name:<10}", purpose) for name, purpose in _EVERYDAY.items()])
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in TASKS.items():
            commands = [command for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(task):
                formatter.write_dl([(f"{item.name:<10}", item.get_short_help_str()) for item in commands])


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

    An agent's hooks record by themselves. By hand: `git snap pre`, work, then `git snap post`.
    With no command, it shows the status.
    """
    if context.invoked_subcommand is None:
        status = import_module("gitsnap.cli.review").status
        with status.make_context("status", ["--json"] * as_json, context) as inner:
            status.invoke(inner)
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
