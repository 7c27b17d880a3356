"""What a test command's words say: whether it runs tests, and which."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.sessions.scripts import without_redirections

# A test summary in their output is an old one, or someone else's.
_RUN_NO_TESTS = (
    r"z?cat|bat|tac|nl|less|more|head|tail|[efz]?grep|rg|ag|sed|g?awk|cut|tr|sort|uniq|wc|jq|tee|diff|strings"
    r"|echo|printf|ls|find|pwd|cd|export|set|source|\.|true|false|test|\[\[?|sleep|wait|date|which|mkdir|rm"
    r"|git|git-snap|gh|glab|curl|wget|ssh|journalctl|tmux|for|break|done|fi|\}"
)
_LAUNCHER = (
    r"(?:(?:uv|poetry|pdm|pipenv|hatch|coverage) run|(?:bundle|pnpm|npm|yarn) exec|npx|bunx|uvx"
    r"|(?:python|pypy)[\d.]*(?: -[A-Za-ln-z]+)* -m) "
)
# Given no target, these run every test that they can be given as one. Go has `./...` for that.
_RUNNER = (
    r"(pytest|unittest|jest|vitest|mocha|ava|rspec|phpunit|prove|ctest|bats|node --test"
    r"|(?:cargo|go|bun|deno|playwright|dotnet|mix|swift|dart|flutter|rails) test|cargo nextest)"
    r"(?: run| discover)?(?: |$)"
)
_TASK = (
    r"(?:tox|nox)(?: |$)|(?:(?:ba)?sh )?(?:run[-_]?)?tests?(?:\.sh)?(?: |$)"
    r"|(?:g?make|just|rake|npm|pnpm|yarn|bun|composer|mvnw?|gradlew?|sbt|bazel|turbo|nx|meson|zig)"
    r"(?! (?:install|i|add|remove|view|info)\b)(?: \S+)*? (?:\S*:)?(?:tests?|spec|check|verify)"
    r"(?:[-_:]\S*)?(?: |$)"
)
_LINTER = (
    r"(?:ruff|flake8|pylint|mypy|pyright|black|isort|eslint|prettier|biome|tsc|rubocop|shellcheck|golangci-lint"
    r"|pre-commit|go vet|cargo (?:clippy|fmt|check)"
    r"|(?:make|just|npm|pnpm|yarn)(?: run)? (?:lint|typecheck))(?: |$)"
)
_ONLY_LISTS = r"--(?:collect-only|co|list|listTests|list-tests|no-run|dry-run|version|help)|-h"
_COSMETIC = (
    r"--|-[qvxsl]+|-r[a-zA-Z]+|-n(?:\d+|auto)|-count=\d+|-cover\S*|--(?:quiet|verbose|silent|exitfirst|failfast|bail"
    r"|no-header|no-cov|no-colou?r|colou?r|cov|coverage|nocapture|no-fail-fast|runInBand|run|ci|disable-warnings)"
)
_COSMETIC_WITH_VALUE = (
    r"-n|--(?:tb|colou?r|maxfail|durations|cov(?:-report)?|junit-?xml|reporter|timeout|capture)"
)
_FILTER = r"--(?:lf|last-failed|onlyChanged|only-failures|lib)"
_FILTER_WITH_VALUE = (
    r"-[ktgR]|-run|-Dtest|--(?:filter|tests|grep|deselect|ignore|example|testNamePattern|test-name-pattern)"
)


class AskedTests(NamedTuple):
    """The tests that a command asks for: all of `suite` or its `targets`, less what `filters` drop."""

    suite: tuple[str, ...]
    targets: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()


def _plain(words: Sequence[str]) -> list[str]:
    """Return a command without its launchers and redirections: `uv run pytest >log` is `pytest`."""
    plain = without_redirections(words) or [""]
    while True:
        plain = [os.path.basename(plain[0]).replace("py.test", "pytest"), *plain[1:]]
        launcher = re.match(_LAUNCHER, " ".join(plain))
        if not launcher or not plain[launcher[0].count(" ") :]:
            return plain
        plain = plain[launcher[0].count(" ") :]


def may_run_tests(words: Sequence[str]) -> bool:
    program = re.sub(r"^(?:/usr)?/bin/", "", words[0])  # ./test is a script of the project's
    shows_logs = program in ("docker", "podman", "kubectl") and "logs" in words[1:3]
    return not (re.fullmatch(_RUN_NO_TESTS, program) or shows_logs)


def is_test_command(words: Sequence[str]) -> bool:
    """Return whether its name alone says that it runs tests, whatever it prints."""
    named = may_run_tests(words) and re.match(f"{_RUNNER}|{_TASK}", " ".join(_plain(words)))
    return bool(named) and not runs_no_tests(words)


def is_runner(words: Sequence[str]) -> bool:
    """Return whether it calls a test runner itself, not a task that may call several."""
    return bool(re.match(_RUNNER, " ".join(_plain(words))))


def runs_no_tests(words: Sequence[str]) -> bool:
    """Return whether it is a linter, or only lists tests."""
    plain = _plain(words)
    return bool(re.match(_LINTER, " ".join(plain))) or any(re.fullmatch(_ONLY_LISTS, word) for word in plain)


def test_commands(commands: Sequence[list[str]]) -> list[list[str]]:
    """Return those simple commands of a script that its test result most likely comes from."""
    return [*filter(is_test_command, commands)] or [*filter(may_run_tests, commands)] or list(commands)


def package_script(words: Sequence[str]) -> tuple[str, list[str]] | None:
    """Return the name of the script in package.json that a command runs, and its arguments."""
    if words[0] not in ("npm", "pnpm", "yarn"):
        return None
    rest = without_redirections(words[2:] if words[1:2] == ["run"] else words[1:])
    return (rest[0], rest[1:]) if rest else None


def selection_of(words: Sequence[str]) -> AskedTests:
    """Return what a simple command selects. A word that is not understood makes it another suite."""
    plain = _plain(words)
    runner = re.match(_RUNNER, " ".join(plain))
    suite = [runner[1] if runner else plain[0]]
    rest = iter(plain[len(runner[0].split()) if runner else 1 :])
    targets, filters = [], []
    may_be_a_value = False
    for word in rest:
        option, equals, value = word.partition("=")
        if re.fullmatch(_COSMETIC, word):
            pass
        elif re.fullmatch(_COSMETIC_WITH_VALUE, option) and runner:
            value = value if equals else next(rest, "")
        elif re.fullmatch(_FILTER_WITH_VALUE, option) and (runner or option in ("-Dtest", "--tests")):
            filters.append(f"{option}={value if equals else next(rest, '')}")
        elif re.fullmatch(_FILTER, word):
            filters.append(word)
        elif runner and not word.startswith("-") and not may_be_a_value:
            targets.append(word)
        else:
            suite.append(word)
        may_be_a_value = suite[-1] is word and word.startswith("-") and not equals
    if suite[0] == "go test":  # a package does not include those below it
        targets = [t.removesuffix("...") if t.endswith("...") else f"{t}/-" for t in targets or ["."]]
    elif suite[0] == "unittest":
        targets = [target.removesuffix(".py").replace(".", "/") for target in targets]
    paths = {os.path.normpath(re.sub(r"::|\[", "/", target) or ".") for target in targets}
    return AskedTests(tuple(suite), () if "." in paths else tuple(sorted(paths)), tuple(sorted(filters)))
