"""help and completion."""

import click

from gitsnap.cli.common import command
from gitsnap.cli.terminal import page, say

_SCRIPTS = {"bash": "git-snap.bash", "zsh": "_git-snap"}


def _complete_command(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    root = context.find_root()
    assert isinstance(root.command, click.Group)
    return [name for name in root.command.list_commands(root) if name.startswith(start)]


@command("git snap help rewind", name="help")
@click.argument("name", metavar="[COMMAND]", required=False, shell_complete=_complete_command)
@click.pass_context
def help_command(context: click.Context, name: str | None) -> None:
    """Show the commands, or one command's options and examples."""
    topic = context.find_root()
    if name is not None:
        assert isinstance(topic.command, click.Group)
        _, chosen, _ = topic.command.resolve_command(topic, [name])
        assert chosen is not None
        topic = click.Context(chosen, parent=topic, info_name=name)
    page(topic.get_help())


@command('eval "$(git snap completion bash)"', 'eval "$(git snap completion zsh)"')
@click.argument("shell", metavar="bash|zsh", type=click.Choice(list(_SCRIPTS)))
def completion(shell: str) -> None:
    """Print the script that completes commands, options and sessions.

    Load it from ~/.bashrc, or from ~/.zshrc after compinit. It extends the shell's completion for git, so
    that must be on.
    """
    from importlib.resources import files

    say((files("gitsnap.cli") / "shell" / _SCRIPTS[shell]).read_text(encoding="utf-8").rstrip("\n"))
