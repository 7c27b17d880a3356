"""The answer to `git snap __complete WORD...`, which the scripts in shell/ call."""

from collections.abc import Sequence

import click
from click.shell_completion import ShellComplete

from gitsnap.render.text import safe


def candidates(root: click.Group, words: Sequence[str]) -> str:
    """Return the last word's completions as `value<tab>help` lines. With none, the shell offers files."""
    *before, start = words or [""]
    if "--" in before:
        return ""
    items = ShellComplete(root, {}, "git snap", "").get_completions(before, start)
    return "\n".join(f"{safe(item.value)}\t{safe(item.help or '')}" for item in items if item.type == "plain")
