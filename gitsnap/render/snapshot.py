"""A snapshot as text."""

from gitsnap.model.snapshot import Snapshot
from gitsnap.render.text import paint, position, safe, short_id, size, some


def dirty_state(snapshot: Snapshot) -> str:
    git = snapshot.git
    counts = (len(git.staged), "staged"), (len(git.unstaged), "unstaged"), (len(git.untracked), "untracked")
    if git.branch == "unknown":
        return "outside git"
    changes = ", ".join(f"{number:,} {word}" for number, word in counts if number)
    return f"{position(git.branch, git.commit)}, {changes or 'clean'}"


def taken_text(snapshot: Snapshot) -> str:
    record, session = paint(short_id(snapshot.id), "yellow"), paint(safe(snapshot.session), "bold")
    if not snapshot.created:
        return f"Nothing changed since {snapshot.kind} {record} of session {session}"
    lead = "Opened" if snapshot.kind == "pre" else f"Checkpoint {record} in"
    lines = [f"{lead} session {session} ({dirty_state(snapshot)})"]
    skipped = [f"{skip.path} ({skip.reason})" for skip in snapshot.skipped]
    return "\n".join([*lines, f"Not captured: {some(skipped)}"] if skipped else lines)


def snapshot_facts(snapshot: Snapshot) -> list[tuple[str, str]]:
    git = snapshot.git
    lists = (
        ("Staged", git.staged),
        ("Unstaged", git.unstaged),
        ("Untracked", git.untracked),
        ("Key files", [file.path for file in snapshot.key_files]),
        ("Artifacts", [file.path for file in snapshot.aiwg.files]),
    )
    return [
        ("Object", snapshot.object),
        ("Git", dirty_state(snapshot)),
        *((label, some(paths, 8)) for label, paths in lists if paths),
        *(("Skipped", safe(f"{skip.path} ({skip.reason}, {size(skip.size)})")) for skip in snapshot.skipped),
        *(("Warning", safe(warning)) for warning in snapshot.warnings),
    ]
