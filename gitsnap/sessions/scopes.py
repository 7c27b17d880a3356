"""Which tests a run was asked for, in a form that can be compared but gives no word of its command away."""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.trees import TreeView
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.sessions.runners import AskedTests, package_script, selection_of, test_commands
from gitsnap.sessions.scripts import simple_commands
from gitsnap.sessions.variables import Invocation, invocations
from gitsnap.store.records import RunScope

_MOST_SCOPES = 20
# These runners take paths, and look upwards for the files that mark their project's top.
_PROJECT_MARKS = {
    "pytest": (
        "pytest.ini",
        ".pytest.ini",
        "pytest.toml",
        "pyproject.toml",
        "tox.ini",
        "setup.cfg",
        "setup.py",
    ),
    "go test": ("go.mod",),
}


def scopes_of(
    repo: Repo, tree: str, folder: str, script: str, environment: Mapping[str, str] | None = None
) -> tuple[RunScope, ...]:
    """Return the scope of each test command of a script, whose tests ran in the work tree's `folder`."""
    secret = repo.token(state_files.CLONE_TOKEN)

    def digest(*words: str) -> str:
        return hashlib.sha256(json.dumps([secret, *words]).encode()).hexdigest()[:12]

    def scope(call: Invocation) -> RunScope:
        top, asked = _from_the_top(repo, folder, selection_of(_expanded(repo, tree, folder, call.words)))
        filters = [*asked.filters, *call.narrowing]
        # A value that the script does not show may differ each time, so only a wider run covers it.
        if any(re.search(r"\$[\w{(@*]|(?:^|=)\$$|`", word) for word in (*asked.targets, *filters)):
            filters.append(os.urandom(8).hex())
        return RunScope(
            digest(top, *asked.suite, *call.setting),
            tuple("".join(f"{digest(part)}/" for part in path.split("/")) for path in asked.targets),
            tuple(map(digest, filters)),
        )

    way_up = "../" * len(folder.split("/")) if folder else ""
    calls = invocations(script.replace(f"{repo.root}/", way_up), environment or {})
    return tuple(dict.fromkeys(map(scope, calls[:_MOST_SCOPES])))


def _from_the_top(repo: Repo, folder: str, asked: AskedTests) -> tuple[str, AskedTests]:
    """Return the top folder of the project in which tests ran, and how to ask for the same ones there."""
    top, marks = folder, _PROJECT_MARKS.get(asked.suite[0])
    if not marks or not folder:
        return folder, asked
    while top and not any(os.path.lexists(f"{repo.root}/{top}/{mark}") for mark in (".git", *marks)):
        top = os.path.dirname(top)
    paths = {
        os.path.relpath(os.path.join(repo.root, folder, target), f"{repo.root}/{top}")
        for target in asked.targets or (".",)
    }
    return top, asked._replace(targets=() if "." in paths else tuple(sorted(paths)))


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
