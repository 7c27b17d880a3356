"""`dependencies-changed`: a lock file or a manifest's dependencies changed."""

import os
import re
from collections.abc import Iterator

from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.flags.watched_files import changes_by_round, json_members, sections, without_layout
from gitsnap.compare.trail import Trail
from gitsnap.compare.wording import listed
from gitsnap.git.trees import Difference
from gitsnap.model.verdict import Flag

_LOCKS = (
    r"(?:uv|poetry|pdm|Pipfile|Cargo|yarn|bun|deno|Gemfile|composer|mix|pubspec|flake|Podfile)\.lockb?|go\.sum"
    r"|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|gradle\.lockfile|pylock\.toml"
)
_MANIFESTS = (
    r"[\w-]*requirements[\w-]*(?:/[^/]+)?\.(?:txt|in)|pyproject\.toml|setup\.(?:cfg|py)|Pipfile|Cargo\.toml|go\.mod"
    r"|(?:package|composer)\.json|Gemfile|pom\.xml|build\.gradle(?:\.kts)?|libs\.versions\.toml|[^/]+\.csproj"
)
# A list ends at the first bracket that is not inside one of its strings.
_LIST = r"""\b(?:dependencies|requires|install_requires)\s*=\s*\[(?:"[^"\n]*"|'[^'\n]*'|[^\]"'])*"""
_PARTS = {
    "pyproject.toml": _LIST,
    "setup.py": _LIST,
    "setup.cfg": r"(?m)^\w+_requires?\s*=(?<!python_requires =).*\n?(?:[ \t].*\n?)*",
    "go.mod": r"(?m)^.* v\d.*",
    "pom.xml": r"(?s)<dependency>.{0,2000}?</dependency>",
    ".gradle": r"(?m)^\s*\w*(?:[iI]mplementation|[aA]pi|Only)\b.*",
    ".csproj": r"<PackageReference[^>]*",
}


def _dependencies(path: str, text: str) -> str:
    name = os.path.basename(path).removesuffix(".kts")
    if name.endswith(".json"):
        return json_members(text, "(?i)dependencies|^require|^overrides|^resolutions")
    tables = sections(text, "dependenc|extras_require")
    pattern = next((pattern for ending, pattern in _PARTS.items() if name.endswith(ending)), None)
    if pattern:
        return tables + "\n".join(re.findall(pattern, text))
    return tables if name == "Cargo.toml" else text


def dependency_flags(trail: Trail) -> Iterator[Raised]:
    def matters(change: Difference) -> bool:
        if re.fullmatch(_LOCKS, os.path.basename(change.path)):
            return True
        old, new = (_dependencies(change.path, trail.text(entry)) for entry in (change.old, change.new))
        return without_layout(old) != without_layout(new)

    for position, changes in changes_by_round(trail, f"{_LOCKS}|{_MANIFESTS}", matters):
        paths = tuple(change.path for change in changes)
        message = f"changed the dependencies in {listed(paths)}"
        flag = Flag(code="dependencies-changed", message=message, at=trail.moments[position].at, paths=paths)
        yield Raised(flag, position)
