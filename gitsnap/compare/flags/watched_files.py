"""Finding the rounds that changed a certain kind of file, or a certain part of one."""

import json
import re
from collections.abc import Callable, Iterator

from gitsnap.compare.trail import Trail
from gitsnap.git.trees import Difference


def changes_by_round(
    trail: Trail, names: str, matters: Callable[[Difference], bool]
) -> Iterator[tuple[int, list[Difference]]]:
    """Yield each round's last position, and its changes that matter in files whose path ends as `names`."""
    pattern = re.compile(rf"(?:^|/)(?:{names})$")
    last = len(trail.moments) - 1
    lasting = {
        change.path for change in trail.whole_change if pattern.search(change.path) and matters(change)
    }
    start = 0
    for end in range(1, last + 1) if lasting else ():
        if end == last or trail.moments[end + 1].at != trail.moments[end].at:
            if changes := [c for c in trail.changes(start, end) if c.path in lasting and matters(c)]:
                yield end, changes
            start = end


def without_layout(text: str) -> str:
    """Return settings without comments, and without what a formatter may change."""
    return re.sub(r"""(?m)(?:^|\s)#.*|^\s*//.*|[\s"',;]""", "", text)


def sections(text: str, title: str) -> str:
    """Return the sections of a TOML or INI file whose header holds `title`."""
    return "".join(
        part for part in re.split(r"(?m)^(?=\[)", text) if re.match(rf"\[[^\n\]]*(?:{title})", part)
    )


def json_members(text: str, names: str, within: str = "") -> str:
    """Return the members of a JSON object, or of the one `within` it, whose keys hold `names`."""
    try:
        data = json.loads(text or "{}")
        members = data.get(within, {}) if within else data
        return json.dumps(
            {key: value for key, value in members.items() if re.search(names, key)}, sort_keys=True
        )
    except (ValueError, AttributeError, RecursionError):
        return text
