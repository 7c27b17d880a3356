"""Making commits and a branch in the user's own name."""

from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.process import Git, lines_of


def require_new_branch(git: Git, name: str) -> None:
    malformed = "\0" in name or name.startswith("-") or name in ("HEAD", "@")
    if malformed or git.attempt("check-ref-format", f"refs/heads/{name}").code:
        raise SnapError("bad-name", f"{name!r} cannot name a branch", "see: git help check-ref-format")
    for other in git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split("\n"):
        if f"{other}/".startswith(f"{name}/") or name.startswith(f"{other}/"):
            raise SnapError("branch-exists", f"there is a branch {other!r} already", "choose another name")


def require_identity(git: Git) -> None:
    if any(git.attempt("var", f"GIT_{role}_IDENT").code for role in ("AUTHOR", "COMMITTER")):
        hint = "set it with: git config user.name NAME; git config user.email ADDRESS"
        raise SnapError("no-identity", "git does not know whose commits these are", hint)


def commit_messages(git: Git, oids: Sequence[str]) -> dict[str, str]:
    """Return the whole message of each of these commits that is here."""
    command = ("log", "--no-walk", "--ignore-missing", "--no-notes", "-z", "--format=%H%n%B", "--stdin")
    entries = git.run(*command, feed=lines_of(oids)).decode(errors="replace").split("\0") if oids else []
    return {entry.partition("\n")[0]: entry.partition("\n")[2].strip() for entry in entries if entry}


def commit_as_user(git: Git, tree: str, parent: str | None, message: str, *, sign: bool) -> str:
    options = [*(["-p", parent] if parent else []), *(["-S"] if sign else [])]
    text = message.replace("\0", "").encode(errors="replace") + b"\n"
    return git.with_config("i18n.commitEncoding=UTF-8").text("commit-tree", *options, tree, feed=text)


def create_branch(git: Git, name: str, commit: str, reason: str) -> None:
    git.run("update-ref", "--no-deref", "-m", reason, f"refs/heads/{name}", commit, "")


def merge_base(git: Git, one: str, other: str) -> str | None:
    return git.text("merge-base", one, other, ok=(0, 1)) or None
