"""`git snap mcp`: the route for agents whose sandbox makes `.git` read-only."""

import contextlib
from collections.abc import Iterator
from importlib.metadata import version
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from gitsnap.api.commands import is_recorded
from gitsnap.api.snapshots import Snapshots
from gitsnap.errors import SnapError
from gitsnap.render.briefs import brief_text, why_text
from gitsnap.render.overview import sessions_text
from gitsnap.render.records import timeline_text
from gitsnap.render.report import report_text
from gitsnap.render.since import since_text
from gitsnap.render.snapshot import taken_text
from gitsnap.render.text import safe_block, unpainted

Folder = Annotated[str, Field(description="A folder of the project. Default: where the server started.")]
SessionName = Annotated[str | None, Field(description="A session's name. Default: the current one.")]

_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)

server = MCPServer(
    "git-snap",
    instructions="git snap records coding sessions in the repository: what changed, why, and test results.",
    version=version("gitsnap"),
    log_level="WARNING",
)


@contextlib.contextmanager
def _store(folder: str) -> Iterator[Snapshots]:
    try:
        # A client may start its servers in the home folder, which nobody means to record.
        if not is_recorded(folder):
            raise SnapError(
                "no-work-tree", f"{folder!r} is not in a git work tree", "pass the project's path as `folder`"
            )
        yield Snapshots(folder)
    except SnapError as error:
        raise ToolError(safe_block("\nhint: ".join(filter(None, (error.message, error.hint))))) from None


@server.tool(annotations=_READS, structured_output=False)
def brief(which: str | int | None = None, folder: Folder = ".") -> str:
    """Read the newest brief, with what was recorded since. `which` is another brief's number or id."""
    with _store(folder) as snaps:
        found = snaps.brief(which)
        if found:
            return brief_text(found)
        return (
            f"There is no brief yet. The save tool writes one.\n\n{since_text(snaps.since_brief())}".rstrip()
        )


@server.tool(annotations=_ADDS, structured_output=False)
def save(
    markdown: str | None = None, confirm: str | None = None, session: SessionName = None, folder: Folder = "."
) -> str:
    """Write a brief, in three calls.

    With no `markdown`, it returns a template. With `markdown`, it stores nothing and returns a read-back and
    a code: show the read-back to the user and wait. Once they agree, send the same `markdown` with the code
    as `confirm`.
    """
    with _store(folder) as snaps:
        if markdown is None and confirm is not None:
            raise SnapError(
                "bad-usage", "nothing was stored", "send the same `markdown` along with `confirm`"
            )
        if markdown is None:
            return safe_block(snaps.session(session).template())
        chosen = snaps.session(session)
        result = chosen.save(chosen.draft(markdown), confirm=confirm)
        if result.stored:
            return f"Saved brief {result.number} in session {result.session}."
        return (
            f"{safe_block(result.read_back).rstrip()}\n\nNothing is stored yet. The read-back is for the "
            f"user to correct. Once they agree, the same markdown is stored with confirm: {result.code}"
        )


@server.tool(annotations=_READS, structured_output=False)
def report(session: SessionName = None, folder: Folder = ".") -> str:
    """What a session changed, its commits, and whether the tests passed on the present files."""
    with _store(folder) as snaps:
        return unpainted(report_text(snaps.session(session).report()))


@server.tool(annotations=_ADDS, structured_output=False)
def checkpoint(message: str | None = None, session: SessionName = None, folder: Folder = ".") -> str:
    """Take a snapshot of the work tree that the user can rewind to. It changes no file."""
    with _store(folder) as snaps:
        return unpainted(taken_text(snaps.session(session).checkpoint(message=message)))


@server.tool(name="list", annotations=_READS, structured_output=False)
def list_records(
    session: str | None = None, limit: Annotated[int, Field(ge=1)] = 50, folder: Folder = "."
) -> str:
    """The sessions, newest first; or with `session`, that session's records."""
    with _store(folder) as snaps:
        if session is None:
            infos = snaps.overview()
            total, text = len(infos), sessions_text(infos[:limit]) if infos else "There are no sessions yet."
        else:
            records = snaps.session(session).records()
            total, text = len(records), timeline_text(records[:limit]) or "That session has no records."
        return unpainted(text) + (f"\n{total - limit} more; raise `limit` to see them." * (total > limit))


@server.tool(annotations=_READS, structured_output=False)
def why(target: str, folder: Folder = ".") -> str:
    """The session and reasoning behind `target`: a commit, a PATH or a PATH:LINE."""
    with _store(folder) as snaps:
        return unpainted(why_text(snaps.why(target)))


def serve() -> None:
    server.run("stdio")
