"""Whether a test command ran on the files that the looks around it saw."""

import contextlib
import os
from collections.abc import Collection
from typing import NamedTuple

from gitsnap.git.trees import TreeView
from gitsnap.repo.repo import Repo
from gitsnap.sessions.runners import test_commands
from gitsnap.sessions.scripts import output_files, simple_commands
from gitsnap.store.records import SWAPPED, UNSEEN, TestRunPart

_PUTS_OTHER_CODE = frozenset(("stash", "checkout", "switch", "restore", "reset", "apply", "bisect"))
_PLUMBING = ("cd", "source", ".", "tail", "head", "grep", "tee", "cat", "echo")


class Watched(NamedTuple):
    """A command between two looks: when it `started`, and the paths in which the looks differ."""

    started: int
    changed: Collection[str]


def tied_to_tree(repo: Repo, run: TestRunPart, script: str, folder: str, seen: Watched | None) -> TestRunPart:
    """Return the run with what changed during it, or with the reason why its tree is not known."""
    commands = simple_commands(script)
    tests = test_commands(commands)
    if not tests:
        return run
    first, last = commands.index(tests[0]), len(commands) - commands[::-1].index(tests[-1])
    before, after = commands[:first], commands[last:]
    if any(map(_puts_other_code, before)) and any(map(_puts_other_code, after)):
        return run._replace(untied=SWAPPED)
    if seen is None:  # with no look before it, only tests that had the last word can be believed
        return run if all(words[0] in _PLUMBING for words in after) else run._replace(untied=UNSEEN)

    def in_tree(names: list[str]) -> set[str]:
        paths = (repo.relative(os.path.normpath(os.path.join(folder, name))) for name in names)
        return {path for path in paths if path and "\0" not in path}

    logs = in_tree(
        [name for words in commands if words in tests or words[0] == "tee" for name in output_files(words)]
    )
    tree = TreeView(repo.shared.objects, run.tree)
    named = in_tree([word.lstrip(">") for words in after for word in words[1:]]) - logs - set(seen.changed)
    if before and any(tree.file(path) and _written_since(repo, path, seen.started) for path in named):
        return run._replace(untied=SWAPPED)  # edited for the run, and put back
    return run._replace(edited_after=tuple(sorted(set(seen.changed) - logs)))


def _puts_other_code(words: list[str]) -> bool:
    return os.path.basename(words[0]) == "git" and not _PUTS_OTHER_CODE.isdisjoint(words[1:6])


def _written_since(repo: Repo, path: str, time: int) -> bool:
    with contextlib.suppress(OSError):
        return os.lstat(f"{repo.root}/{path}").st_ctime_ns > time * 10**6
    return False
