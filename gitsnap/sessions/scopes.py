"""Which tests a run was asked for, in a form that can be compared but gives no word of its command away."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.trees import TreeView
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.sessions.runners import package_script, selection_of, test_commands
from gitsnap.sessions.scripts import simple_commands
from gitsnap.store.records import RunScope

_MOST_SCOPES = 20
# Variables through which runners take their options or targets.
_NARROWING = r"""\b(?:PYTEST_ADDOPTS|GOFLAGS|TOXENV|TESTS?|TESTOPTS|SPEC|SPEC_OPTS)=(?:"[^"]*"|'[^']*'|\S+)"""


def scopes_of(repo: Repo, tree: str, folder: str, script: str) -> tuple[RunScope, ...]:
    """Return the scope of each test command of a script, whose tests ran in the work tree's `folder`."""
    secret = repo.token(state_files.CLONE_TOKEN)

    def digest(*words: str) -> str:
        return hashlib.sha256(json.dumps([secret, *words]).encode()).hexdigest()[:12]

    commands = test_commands(simple_commands(script.replace(f"{repo.root}/", "")))[:_MOST_SCOPES]
    variables = sorted(set(re.findall(_NARROWING, script)))
    selections = (selection_of(_expanded(repo, tree, folder, words)) for words in commands)
    scopes = (
        RunScope(
            digest(folder, *selection.suite),
            tuple("".join(f"{digest(part)}/" for part in path.split("/")) for path in selection.targets),
            tuple(map(digest, (*selection.filters, *variables))),
        )
        for selection in selections
    )
    return tuple(dict.fromkeys(scopes))


def _expanded(repo: Repo, tree: str, folder: str, words: Sequence[str]) -> Sequence[str]:
    """Return the one command that `npm test` stands for, so that it is known to include `npx jest FILE`."""
    if named := package_script(words):
        objects = repo.shared.objects
        with contextlib.suppress(SnapError, ValueError, LookupError, TypeError, RecursionError):
            if entry := TreeView(objects, tree).file(os.path.join(folder, "package.json")):
                (command,) = test_commands(
                    simple_commands(json.loads(objects.blob(entry.oid))["scripts"][named[0]])
                )
                return [*command, *named[1]]
    return words
