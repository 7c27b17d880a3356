"""install, uninstall, hook and mcp."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from gitsnap.agents.adapters import INSTALLABLE
from gitsnap.cli.common import command, dry_run_option, json_option
from gitsnap.cli.terminal import say, say_json
from gitsnap.render.text import paint, safe, safe_block, table

if TYPE_CHECKING:
    from gitsnap.model.setup import Outcome

_DONE = {"create": "Created", "update": "Updated", "delete": "Deleted"}

targets_argument = click.argument(
    "targets", nargs=-1, type=click.Choice([*INSTALLABLE, "git"]), metavar="[AGENT|git]..."
)
project_option = click.option(
    "--project", is_flag=True, help="Use this project's files, to be committed, not your own."
)


@command("git snap install claude --hooks", "git snap install codex --hooks --mcp", "git snap install git")
@targets_argument
@click.option("--hooks", is_flag=True, help="Also add the hooks that record and brief by themselves.")
@click.option("--mcp", is_flag=True, help="Also register the MCP server.")
@project_option
@dry_run_option
@json_option
def install(
    targets: tuple[str, ...], hooks: bool, mcp: bool, project: bool, dry_run: bool, as_json: bool
) -> None:
    """Set up a coding agent, or git, to work with gitsnap.

    AGENT is claude, codex, gemini, copilot, opencode, kilo, qwen or pi, and gets the skill that saves and
    reads briefs. With no name, that is each agent whose settings folder you have. `git` makes this
    repository show the notes and keep them through amend and rebase.
    """
    from gitsnap.agents.install import install

    outcome = install(targets, hooks=hooks, mcp=mcp, project=project, dry_run=dry_run)
    say_json(outcome) if as_json else say(_outcome_text(outcome, "Already installed; nothing changed."))


@command("git snap uninstall claude", "git snap uninstall --project")
@targets_argument
@project_option
@dry_run_option
@json_option
def uninstall(targets: tuple[str, ...], project: bool, dry_run: bool, as_json: bool) -> None:
    """Remove what install added. Recorded sessions stay.

    With no name, it covers every agent, and git if you are in a repository.
    """
    from gitsnap.agents.install import uninstall

    outcome = uninstall(targets, project=project, dry_run=dry_run)
    nothing = "Nothing to remove." + ("" if project else " For a project's own files, add --project.")
    say_json(outcome) if as_json else say(_outcome_text(outcome, nothing))


def _outcome_text(outcome: Outcome, nothing: str) -> str:
    lines = []
    for change in outcome.changes:
        verb = f"Would {change.action}" if outcome.dry_run else _DONE[change.action]
        lines += table([[paint(verb, "bold"), safe(change.path), f"({', '.join(change.parts)})"]])
        if change.backup:
            lines.append(paint(f"  the earlier file is kept as {safe(change.backup)}", "dim"))
        if outcome.dry_run and change.parts != ("skill",) and not change.path.endswith(".js"):
            lines += [f"  {line}" for line in safe_block(change.diff).splitlines()]
    return "\n".join([*(lines or [nothing]), *outcome.notes])


@command("git snap hook claude < event.json")
@click.argument("agent", metavar="AGENT")
def hook(agent: str) -> None:
    """Record one event of an agent, read from standard input.

    The hooks that install adds run this. AGENT is a name that install takes. It always exits 0.
    """
    from gitsnap.agents.hook import run_hook

    run_hook([agent])


@command("git snap install codex --mcp")
def mcp() -> None:
    """Serve briefs, reports and checkpoints over MCP.

    An agent starts this and talks to it on standard input and output. It needs the mcp extra.
    """
    from gitsnap.agents.extra import require_mcp

    require_mcp()
    from gitsnap.agents.mcp_server import serve

    serve()
