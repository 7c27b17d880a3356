"""All briefs together: what was ever rejected, and copies as files."""

import os
from collections import Counter

from gitsnap.briefs.document import parse
from gitsnap.briefs.finding import all_briefs
from gitsnap.errors import SnapError
from gitsnap.model.brief import Rejection
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo


def rejections(repo: Repo) -> list[Rejection]:
    """List the rejected options. One that later briefs carry over word for word is listed once."""
    found: dict[tuple[str, str | None], Rejection] = {}
    for item in all_briefs(repo):
        for choice in parse(item.markdown).rejected:
            rejection = Rejection(
                **vars(choice), number=item.brief.number, id=item.record.id, session=item.session.name
            )
            found.setdefault((choice.what, choice.reason), rejection)
    return list(found.values())


def export_briefs(repo: Repo, caller: Caller, folder: str) -> list[str]:
    """Write each brief to a file. An existing file with other content stops the whole export."""
    briefs, target = all_briefs(repo), caller.absolute(folder)
    uses = Counter(item.brief.number for item in briefs)
    files = {}
    for item in briefs:
        suffix = f"-{item.record.id[-6:]}" if uses[item.brief.number] > 1 else ""
        files[f"snapshot{item.brief.number}{suffix}.md"] = item.record.content("md")
    missing = [name for name in files if not os.path.lexists(f"{target}/{name}")]
    for name in files.keys() - missing:
        with open(f"{target}/{name}", "rb") as file:
            if file.read(len(files[name]) + 1) != files[name]:
                raise SnapError(
                    "file-exists",
                    f"{os.path.join(folder, name)} exists with other content",
                    "move it away, or export to another folder",
                )
    for name in missing:
        os.makedirs(target, exist_ok=True)
        with open(f"{target}/{name}", "xb") as new:
            new.write(files[name])
    return [os.path.join(folder, name) for name in files]
