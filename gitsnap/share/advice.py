"""Turn the gate's findings into steps that, taken in order, get the push through."""

import re
import shlex
from collections.abc import Iterator, Sequence

from gitsnap.errors import SnapError
from gitsnap.model.sharing import Finding, PushPlan
from gitsnap.share.gate import IGNORED, ONCE_IGNORED, Contents
from gitsnap.store.conversations import CONVERSATIONS
from gitsnap.store.session import StoredSession

_MOST_SHOWN = 20
# A file's age does not tell where it was.
_IF_ONCE_IGNORED = (
    "git may have ignored it, or it was moved in from outside the work tree; "
    "if it is private, ignore it in .gitignore or .git/info/exclude"
)


def advice(found: Sequence[Finding], contents: Contents, left_behind: set[str]) -> tuple[str, ...]:
    """Return the steps that get a refused push through. `left_behind` are commits that HEAD lacks."""
    if not found:
        return ()
    records = dict.fromkeys(record for finding in found for record in finding.records)
    commits = [record for record in records if record.startswith("commit ")]
    records.update(dict.fromkeys(contents.built_on(set(commits))))
    commits = [commit for commit in commits if commit not in left_behind]
    latest = {f"{name}/{session.header.snapshot}" for name, session in contents.sessions.items()}
    steps = []
    by_rules = (IGNORED, ONCE_IGNORED)
    if any(finding.rule == ONCE_IGNORED for finding in found):
        steps.append(_IF_ONCE_IGNORED)
    if any(finding.rule not in by_rules and not latest.isdisjoint(finding.records) for finding in found):
        steps.append("take it out of the files, and out of the index if it is staged")
    if staged := sorted({f.path for f in found if f.rule in by_rules} & contents.staged_new):
        steps.append(f"take it out of the index: git rm --cached --ignore-unmatch -- {shlex.join(staged)}")
    if commits:
        more = f" and {len(commits) - 3} more" if len(commits) > 3 else ""
        steps.append(f"rewrite {', '.join(commits[:3])}{more} without it")
    if CONVERSATIONS in records:
        steps.append("leave out --conversation: what was said cannot be edited")
    in_briefs = False
    for name, session in contents.sessions.items():
        # The session's own message has no id.
        ids = [record.partition("/")[2] for record in records if record.partition("/")[0] == name]
        steps += _steps_to_drop(session, ids)
        in_briefs = in_briefs or any(not one or session.get("briefs", one) for one in ids)
    allow = " ".join(f"--allow {finding.id}" for finding in found[:_MOST_SHOWN])
    steps.append(f"or, if it is no secret, push with: {allow} (a path works too, as does snap.allow)")
    if not in_briefs and CONVERSATIONS not in records:
        steps.append("or send no code, with: --briefs-only")
    return tuple(steps)


def _steps_to_drop(session: StoredSession, ids: list[str]) -> Iterator[str]:
    name = shlex.quote(session.name)
    if not ids:
        return
    if not session.own:
        yield f"leave out session {name}, which is read-only here"
    elif "" in ids or session.header.pre in ids:
        yield f"session {name} began with it, so push a new session instead: git snap pre"
    else:
        if session.header.post in ids:
            yield f"take the post again: git snap post {name}"
        options = " ".join(f"--record {record_id.rpartition('-')[2]}" for record_id in ids)
        yield f"drop the records that hold it: git snap purge {name} {options}"


def refusal(plan: PushPlan) -> SnapError:
    lines = []
    for finding in plan.findings[:_MOST_SHOWN]:
        where = finding.path + (f":{finding.line}" if finding.line else "")
        more = f" and {len(finding.records) - 3} more" if len(finding.records) > 3 else ""
        shown = ", ".join(re.sub(r"/\d{8}T\d{6}-", "/", record) for record in finding.records[:3])
        lines.append(f"\n  {finding.id}  {finding.rule}: {where}, in {shown}{more}")
    if len(plan.findings) > _MOST_SHOWN:
        lines.append(f"\n  and {len(plan.findings) - _MOST_SHOWN} more; see them all with --dry-run --json")
    message = f"this looks secret, so nothing was sent:{''.join(lines)}"
    return SnapError("secret-found", message, "\n".join(plan.advice))
