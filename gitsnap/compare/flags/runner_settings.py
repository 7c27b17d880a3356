"""`test-config-changed`: CI files or the runner's settings changed."""

import os
import re
from collections.abc import Iterator

from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.flags.watched_files import changes_by_round, json_members, sections, without_layout
from gitsnap.compare.trail import Trail
from gitsnap.compare.wording import listed
from gitsnap.git.trees import Difference
from gitsnap.model.verdict import Flag

_CI = (
    r"\.(?:github|gitea|forgejo)/workflows/[^/]+|\.circleci/config\.yml|\.buildkite/[^/]+|Jenkinsfile"
    r"|\.?(?:gitlab-ci|travis|appveyor|azure-pipelines|bitbucket-pipelines|drone|woodpecker)\.ya?ml"
)
_RUNNERS = (
    r"\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.rspec|\.mocharc[.\w]*|phpunit\.xml(?:\.dist)?"
    r"|(?:jest|vitest|playwright|cypress|ava)\.config\.\w+|karma\.conf\.\w+|nextest\.toml|[^/]+\.runsettings"
)
_IN_PART = (
    r"pyproject\.toml|setup\.cfg|package\.json|(?:GNUm|M|m)akefile|conftest\.py"
    r"|pom\.xml|build\.gradle(?:\.kts)?"
)
_TOX_CHORE = r"(?:docs?|lint|style|format|flake8|ruff|typ(?:ing|es?)|mypy|check-manifest|update|release)\b"
_IGNORES_FAILURE = r"\|\|\s*(?:true|exit 0|:)|(?:continue-on-error|allow_failure):\s*true|passWithNoTests"


def _settings(path: str, text: str) -> str:
    name = os.path.basename(path)
    if name in ("pyproject.toml", "setup.cfg"):
        return sections(text, "pytest|tox")
    if name == "tox.ini":
        return sections(text, rf"(?<=\[)(?!(?:testenv:)?{_TOX_CHORE})")
    if name == "package.json":
        return json_members(text, "test", "scripts") + json_members(text, "^(?:jest|mocha|ava)$")
    if name.endswith("akefile"):
        return "".join(re.findall(r"(?m)^(?:test|check)[\w-]*:.*\n(?:\t.*\n?)*", text))
    if name == "conftest.py":  # fixtures are code, but hooks and ignore lists choose what runs
        return "".join(re.findall(r"(?m)^(?:def pytest_|collect_ignore).*\n?(?:[ \t].*\n?|\n)*", text))
    if name.startswith(("pom.", "build.gradle")):
        return "".join(
            re.findall(r"(?im)^.*(?:skipTests|test\.skip|FailureIgnore|ignoreFailures|excludeTests).*", text)
        )
    return re.sub(r"(\buses: *[^\s@]+)@\S+", r"\1", text)  # a newer version of an action is the same step


def runner_settings_flags(trail: Trail) -> Iterator[Raised]:
    def sides(change: Difference) -> list[str]:
        return [_settings(change.path, trail.text(entry)) for entry in (change.old, change.new)]

    def matters(change: Difference) -> bool:
        return len({without_layout(side) for side in sides(change)}) > 1

    for position, changes in changes_by_round(trail, f"{_CI}|{_RUNNERS}|{_IN_PART}", matters):
        paths = tuple(change.path for change in changes)
        kinds = {"CI" if re.search(rf"(?:^|/)(?:{_CI})$", path) else "test" for path in paths}
        message = f"changed the {listed(sorted(kinds))} settings in {listed(paths)}"
        for old, new in map(sides, changes):
            if len(now := re.findall(_IGNORES_FAILURE, new)) > len(re.findall(_IGNORES_FAILURE, old)):
                message = (
                    f"added `{now[-1]}` to {listed(paths)}"
                    if len(paths) == 1
                    else f"{message}, adding `{now[-1]}`"
                )
                break
        flag = Flag(code="test-config-changed", message=message, at=trail.moments[position].at, paths=paths)
        yield Raised(flag, position)
