"""Plans and their outcomes as text."""

from collections.abc import Sequence

from gitsnap.model.plans import PurgePlan, Restored, RestorePlan
from gitsnap.model.sharing import PushPlan, Transfer, Transferred
from gitsnap.render.conversations import planned_copy_text, shared_conversations_lines, written_copy_text
from gitsnap.render.text import clip, count, limited, paint, safe, short_id, size, some, table, warning_lines

_MOST_ROWS = 40
_HOW = "; --dry-run lists them all"
_STATUS_STYLES = {
    **dict.fromkeys(("new", "updated", "deleted"), ("green",)),
    **dict.fromkeys(("diverged", "damaged", "newer-format"), ("red",)),
}
_MOST_SENT_NAMED = 100  # a name is often all that shows a file to be private


def restore_plan_text(plan: RestorePlan, *, full: bool) -> str:
    marked = {
        "merged with later edits": set(plan.merged),
        "not made by an edit tool": set(plan.not_by_tools),
        "git's filtered version; no exact copy": set(plan.converted),
    }
    lines_of = {
        file.path: f"{paint(f'+{file.insertions:,}', 'green')} {paint(f'-{file.deletions:,}', 'red')}"
        for file in plan.files
        if file.insertions is not None
    }

    def marks(path: str) -> str:
        notes = [note for note, paths in marked.items() if path in paths]
        remark = paint(f"({'; '.join(notes)})", "dim") if notes else ""
        return f"{lines_of.get(path, '')} {remark}".strip()

    groups = [
        [[paint("write", "yellow"), safe(path), marks(path)] for path in plan.written],
        [[paint("delete", "red"), safe(path), marks(path)] for path in plan.deleted],
        [["stage", safe(path), ""] for path in plan.staged],
        [["keep", safe(n.path), paint(f"({safe(n.reason)})", "dim")] for n in plan.kept],
        [["not covered", safe(n.path), paint(f"({safe(n.reason)})", "dim")] for n in plan.not_covered],
        [["no longer ignored", safe(path), ""] for path in plan.no_longer_ignored],
    ]
    rows = iter(table([row for group in groups for row in group], "  "))
    verb = {"rewind": "Rewind to", "undo": "Undo", "resume": "Resume"}[plan.kind]
    verb += " before" if plan.kind == "rewind" and plan.selector.rpartition("/")[2].startswith("@") else ""
    message = plan.message if plan.message.startswith("turn: ") else short_id(plan.message)
    label = f" ({clip(message, 70)})" if plan.message else ""
    lines = [paint(f"{verb} {safe(short_id(plan.selector or plan.target))}", "bold") + label]
    for group in groups:  # each has its own limit, so that many writes cannot hide a deletion
        lines += limited([next(rows) for _ in group], len(group) if full else _MOST_ROWS, _HOW)
    if not (plan.written or plan.deleted or plan.staged):
        lines.append("  no file needs to change")
    if plan.kept:
        lines.append("To reverse what is kept too, add --all.")
    if plan.conversation:
        lines.append(planned_copy_text(plan.conversation))
    if plan.head_moved:
        lines.append("HEAD has moved since then. It stays where it is, and so do the commits.")
    return "\n".join([*lines, *warning_lines(plan.warnings)])


def restored_text(restored: Restored) -> str:
    if restored.conversation:
        return f"{_files_restored_text(restored)}\n{written_copy_text(restored.conversation)}"
    return _files_restored_text(restored)


def _files_restored_text(restored: Restored) -> str:
    if restored.undo_command is None:
        return "No file was changed." if restored.conversation else "Nothing was changed."
    done = f"Wrote {count(len(restored.written), 'file')} and deleted {len(restored.deleted):,}."
    if not restored.written and not restored.deleted:
        done = "No file changed, but it is recorded."
    return f"{done} Take it back with:\n  {safe(short_id(restored.undo_command))}"


def purge_plan_text(plan: PurgePlan) -> str:
    sessions = f"{count(len(plan.sessions), 'session')}, with notes and private data"
    what = count(len(plan.records), "record") if plan.records else sessions
    names = [f"  {safe(name)}" for name in (*plan.sessions, *map(short_id, plan.records))]
    return "\n".join([paint(f"Remove for good: {what}", "bold"), *names, *warning_lines(plan.warnings)])


def _transfers(transfers: Sequence[Transfer]) -> list[str]:
    rows = [
        [
            paint(item.status, *_STATUS_STYLES.get(item.status, ())),
            safe(item.session)
            + (f" ({safe(item.remote_name)} there)" if item.remote_name != item.session else ""),
            safe(item.detail or ""),
        ]
        for item in transfers
    ]
    return table(rows, "  ")


def push_plan_text(plan: PushPlan, *, full: bool) -> str:
    lines = [paint(f"Push to {safe(plan.remote)}", "bold"), *_transfers(plan.sessions)]
    for label, items in (
        ("Untracked files", plan.untracked),
        ("Staged new files", plan.staged_new),
        ("Of these, not in the work tree now", plan.gone),
        ("Tracked files, as edited at any snapshot", plan.edited),
        ("Edits that git status hides", plan.hidden_edits),
        ("Files in submodules and nested repositories", plan.inner),
        ("Backups", plan.backups),
        ("Commits it lacks", plan.commits),
        ("Files in those commits", plan.committed),
        ("Subjects of commits that stay here", plan.subjects),
        ("Names of files that the briefs list", plan.named),
    ):
        if items:
            shown = list(dict.fromkeys(items))
            most = len(shown) if full else _MOST_SENT_NAMED
            rest = " (--dry-run lists them)" if len(shown) > most else ""
            lines.append(f"{label} ({len(items):,}): {some(shown, most)}{rest}")
    lines += shared_conversations_lines(plan.conversations)
    if plan.size_bytes:
        lines.append(f"Size: {size(plan.size_bytes)} before compression")
    return "\n".join(lines)


def fetched_text(result: Transferred) -> str:
    if not result.sessions:
        return f"{safe(result.remote)} has no sessions."
    return "\n".join([paint(f"From {safe(result.remote)}", "bold"), *_transfers(result.sessions)])
