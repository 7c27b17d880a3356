"""What install and uninstall report."""

from gitsnap.model.base import Result


class Change(Result):
    """A change of one file. `action` is create, update or delete. `parts` are skill, hooks, mcp or notes."""

    target: str
    parts: tuple[str, ...]
    path: str
    action: str
    diff: str
    backup: str | None = None


class Outcome(Result):
    """What install or uninstall changed. `notes` say what the user still has to do."""

    dry_run: bool
    changes: tuple[Change, ...]
    notes: tuple[str, ...] = ()
