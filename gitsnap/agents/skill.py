"""The skill's file. Several agents may read one, so its last line names those that it was installed for."""

import re
from collections.abc import Collection
from importlib.resources import files

_MARK = "installed-by: gitsnap"
_READERS = r"\n?<!-- installed for: (.*) -->\s*\Z"


def edit_skill(text: str, agents: Collection[str], presumed: Collection[str], *, installing: bool) -> str:
    """Return the file with `agents` added or removed, or "" once it is for nobody.

    A skill that names no agents is taken to be for the `presumed` ones.
    """
    if text and _MARK not in text:
        if installing:
            raise ValueError("it is a skill that gitsnap did not write")
        return text
    named = re.search(_READERS, text)
    before = set(named[1].split() if named else presumed if text else ())
    after = before.union(agents) if installing else before.difference(agents)
    if not installing and after == before:
        return text
    if not after:
        return ""
    skill = files("gitsnap.agents").joinpath("SKILL.md").read_text(encoding="utf-8")
    ours = f"{skill}\n<!-- installed for: {' '.join(sorted(after))} -->\n"
    return text if text.replace("\r\n", "\n") == ours else ours
