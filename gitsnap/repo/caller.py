"""Who asks: all that can differ between two requests to one work tree."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.repo.repo import Repo

SESSION_VARIABLE = "GIT_SNAP_SESSION"
PARENT_VARIABLE = "GIT_SNAP_PARENT"
# How agents name the variable with their conversation's id. An id that no hook has seen leads nowhere.
_CONVERSATION_ENDINGS = ("_SESSION_ID", "_THREAD_ID")


def names_a_session(variable: str) -> bool:
    return variable in (SESSION_VARIABLE, PARENT_VARIABLE) or variable.endswith(_CONVERSATION_ENDINGS)


class Caller(NamedTuple):
    """One request's origin.

    `session` is the session that it named, and `parent` points to the `run` above it. `conversations` are
    those of the agents in whose shell it may be running. `agent` is set when it is an agent's hook.
    """

    folder: str
    session: str | None = None
    parent: str = ""
    conversations: tuple[str, ...] = ()
    agent: str | None = None

    @classmethod
    def from_variables(cls, folder: str, variables: Mapping[str, str], agent: str | None = None) -> "Caller":
        names = sorted(name for name in variables if name.endswith(_CONVERSATION_ENDINGS))
        conversations = tuple(variables[name] for name in names if variables[name])
        session = variables.get(SESSION_VARIABLE) or None
        return cls(folder, session, variables.get(PARENT_VARIABLE, ""), conversations, agent)

    def naming(self, session: str | None) -> "Caller":
        """Return this caller as if it had named `session`; with None, as it is."""
        return self if session is None else self._replace(session=session)

    def absolute(self, typed: str) -> str:
        """Return a typed path as an absolute one. Its folders are resolved; a final symlink is not."""
        if not typed or "\0" in typed:
            raise SnapError("bad-path", f"{typed!r} is not a path", "name a file")
        folder, name = os.path.split(os.path.join(self.folder, typed).rstrip("/") or "/")
        return os.path.normpath(os.path.join(os.path.realpath(folder), name))

    def tree_path(self, repo: Repo, typed: str) -> str:
        """Return a typed path from the top of the work tree. As in git, no symlink inside is resolved."""
        literal = repo.relative(os.path.normpath(os.path.join(self.folder, typed)))
        found = (
            literal
            if literal is not None and typed and "\0" not in typed
            else repo.relative(self.absolute(typed))
        )
        if found is None:
            raise SnapError("bad-path", f"{typed} is outside the work tree", f"name a path under {repo.root}")
        return found
