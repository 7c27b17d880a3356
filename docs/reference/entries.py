"""What the manual says, in no format yet. Backticks mark what is typed."""

from __future__ import annotations

import inspect
from typing import NamedTuple

import click

from gitsnap.cli.common import Command
from gitsnap.cli.main import TASKS, root

REGENERATE = "python -m docs.reference docs"
PURPOSE = "record what a coding session changed, and why"

Terms = list[tuple[str, str]]

_CONVENTIONS = [
    (
        "SESSION",
        "The argument or `-s`, else `GIT_SNAP_SESSION`, else the calling agent's session, "
        "else this work tree's latest own session.",
    ),
    ("RECORD", "`pre`, `post`, an id or its last six digits, with `SESSION/` in front where needed."),
    ("--json", "Results go to stdout. Errors go to stderr, as `error:` and `hint:` lines."),
    (
        "--yes",
        "What would overwrite, delete or publish shows its plan and asks. With no terminal it needs this.",
    ),
]
_ENVIRONMENT = [
    ("GIT_SNAP_SESSION", "The session to use when none is named."),
    ("GIT_SNAP_PARENT", "Set by `run`: sessions opened beneath it become its iterations."),
    ("GIT_SNAP_DIR", "Where folders outside any repository have their stores."),
    ("GIT_SNAP_TRACE", "If set, a bug in gitsnap shows its traceback."),
    (
        "GIT_PAGER",
        "As in git, with `core.pager` and `pager.snap`. Output that fits the terminal is not paged.",
    ),
    ("NO_COLOR", "If set, there is no colour. Otherwise `color.snap` decides, then `color.ui`."),
]
_EXIT_STATUS = [
    ("0", "Success. `hook` always exits 0; `test` and `run` pass on their command's code."),
    ("1", "A failure or a refusal."),
    ("2", "Bad usage."),
    ("127", "The command given to `test` or `run` could not be started."),
    ("130", "Interrupted."),
    ("141", "The reader of the output went away."),
]


class Entry(NamedTuple):
    name: str
    usage: str
    paragraphs: list[str]
    options: Terms
    examples: tuple[str, ...]


class Manual(NamedTuple):
    introduction: list[str]
    tasks: dict[str, list[Entry]]
    appendices: dict[str, Terms]


def _paragraphs(command: click.Command) -> list[str]:
    return [" ".join(text.split()) for text in inspect.cleandoc(command.help or "").split("\n\n")]


# Click's own wording of usage and options changes between its releases, so these spell them out.
def _placeholder(parameter: click.Parameter) -> str:
    if parameter.metavar is not None:
        return parameter.metavar
    choices = parameter.type.choices if isinstance(parameter.type, click.Choice) else ()
    word = "|".join(choices) or (parameter.name or "").upper()
    if isinstance(parameter, click.Option):
        return word
    return (word if parameter.required else f"[{word}]") + ("" if parameter.nargs == 1 else "...")


def _option(option: click.Option) -> tuple[str, str]:
    flags = ", ".join(sorted(option.opts, key=len)) + "".join(f" / {flag}" for flag in option.secondary_opts)
    text = " ".join((option.help or "").split())
    return (
        flags if option.is_flag else f"{flags} {_placeholder(option)}",
        f"{text} Default: {option.default}." if option.show_default else text,
    )


def _entry(parent: click.Context, name: str) -> Entry:
    command = root.get_command(parent, name)
    assert isinstance(command, Command)
    arguments = [_placeholder(p) for p in command.params if isinstance(p, click.Argument)]
    paths = ["[-- PATH...]"] if command.takes_paths else []
    return Entry(
        name=name,
        usage=" ".join(filter(None, ["git snap", name, "[OPTIONS]", *arguments, *paths])),
        paragraphs=_paragraphs(command),
        options=[_option(p) for p in command.params if isinstance(p, click.Option) and not p.hidden],
        examples=command.examples,
    )


def read_manual() -> Manual:
    context = click.Context(root, info_name="git snap")
    return Manual(
        introduction=_paragraphs(root),
        tasks={task: [_entry(context, name) for name in names] for task, names in TASKS.items()},
        appendices={"Conventions": _CONVENTIONS, "Environment": _ENVIRONMENT, "Exit status": _EXIT_STATUS},
    )
