"""What may be shared of a test command and of a test's name."""

import os
import re
from collections.abc import Sequence

from gitsnap.git.trees import TreeView
from gitsnap.store.records import TestRunPart

CUT = "..."
# No list of secret spellings can be complete, so these are the words that are known to say nothing private.
_PROGRAM = (
    r"(?:python|pypy)[\d.]*|py\.?test|unittest|tox|nox|uvx?|poetry|pdm|hatch|pipenv|coverage"
    r"|node|npm|npx|pnpm|yarn|bunx?|deno|jest|vitest|mocha|ava|tape?|playwright|cypress"
    r"|go|gotestsum|cargo|nextest|make|just|cmake|ctest|meson|ninja|bazel|mvnw?|gradlew?|sbt|dotnet|swift"
    r"|ruby|bundle|rake|rails|rspec|php|composer|phpunit|perl|prove|mix|dart|flutter|zig|bats"
    r"|sh|bash|zsh|env|docker|true|false"
)
_ARGUMENT = (
    r"run|exec|tests?|check|verify|discover|\.|\./\.\.\.|--|-[mqvx]|-qq|-vv|-race|--?json"
    r"|--(?:test|quiet|verbose|all|workspace|release|coverage)"
)
_PATH_START = r"(?<![\w./\\)\]<>*-])(?:file://[\w.-]*/|~?/|[A-Za-z]:[/\\])(?=[^\s/])"
# A folder's name can have spaces in it, so a path ends only at a file's name, or at a quote.
_FOLDERS_OF_A_FILE = rf"{_PATH_START}(?:[^/\\]+[/\\]+)+(?=[^/\\]+\.\w{{1,4}}\b)"
_NOT_A_ROUTE = "".join(
    f"(?<!{verb} )" for verb in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
)
_OTHER_PATH = rf'{_NOT_A_ROUTE}{_PATH_START}[^/\\"]+[/\\][^"]*'
_PARAMETERS = (
    r"(?s)(?<=[\w)])\[.*"  # pytest, JUnit
    r"|(?<=\) )[\[(].*"  # unittest
    r"|(?<= with data set ).*"  # PHPUnit
)
_CALL_ARGUMENTS = r"(?s)\A([\w.:+]+)\((?!\)|\.\.\.\)).*"  # .NET
_GO_SUBTEST = r"(?s)(?<![\w/])((?:Test|Fuzz|Benchmark|Example)(?![a-z])\w*)/.*"


def shared_command(words: Sequence[str], tested: TreeView) -> tuple[str, ...]:
    """Return the command up to its first word that is neither well known nor a path in the tested tree."""
    shared: list[str] = []
    for word in words:
        path = word.removeprefix("./").removesuffix("/")
        if re.fullmatch(f"{_PROGRAM}|{_ARGUMENT}", word) or _is_in(tested, path):
            shared.append(word)
        elif not shared and re.fullmatch(_PROGRAM, name := os.path.basename(word)) and "=" not in word:
            shared.append(name)
        else:
            return (*shared, CUT)
    return tuple(shared)


def _is_in(tree: TreeView, path: str) -> bool:
    parts = path.split("/")
    return all(parts) and all(tree.entry("/".join(parts[:end])) for end in range(1, len(parts) + 1))


def shared_script(script: str, tested: TreeView) -> str:
    """Return `shared_command` of each part of a line such as `make ...; pytest -q`."""
    return "; ".join(" ".join(shared_command(step.split(), tested)) for step in script.split("; "))


def without_folders(name: str) -> str:
    """Return a test's name without absolute paths. Only a file loses its folders: `GET /api/users` stays."""
    return re.sub(_FOLDERS_OF_A_FILE, f"{CUT}/", name)


def shared_test_name(name: str) -> str:
    """Return a test's name without paths and parameters, which can come from the environment."""
    name = re.sub(_OTHER_PATH, CUT, without_folders(name))
    name = re.sub(_GO_SUBTEST, rf"\1/{CUT}", name)
    name = re.sub(_CALL_ARGUMENTS, rf"\1({CUT})", name)
    return re.sub(_PARAMETERS, f"[{CUT}]", name)


def shared_run(run: TestRunPart, tested: TreeView) -> TestRunPart:
    """Return a run with only what may be shared of its command and its tests' names."""
    scripts = (shared_script(script, tested) for script in run.command)
    return run._replace(
        command=tuple(scripts) if run.source == "hook" else shared_command(run.command, tested),
        counts=run.counts.renamed(shared_test_name) if run.counts else None,
    )
