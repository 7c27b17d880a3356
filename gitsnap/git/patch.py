"""`git diff` between two trees, for programs and for people."""

from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.process import Git

# Whatever the user has configured, a patch that is not for a terminal must apply. Later options win.
_PREFIXES = ("--src-prefix=a/", "--dst-prefix=b/")
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--submodule=short", *_PREFIXES)
# As a setting, because -U would also turn the patch on beside --stat.
_CONTEXT = "diff.context=3"


def patch_bytes(git: Git, old: str, new: str, options: Sequence[str], paths: Sequence[str]) -> bytes:
    result = git.with_config(_CONTEXT).attempt("diff", *_PLAIN, *options, old, new, "--", *paths)
    if result.code > 1:
        cause = result.err.strip().partition("\n")[0]
        raise SnapError("bad-usage", f"git diff refused: {cause}", "see its options with: git diff -h")
    return result.out


def show_patch(
    git: Git, old: str, new: str, options: Sequence[str], paths: Sequence[str], *, terminal: bool
) -> int:
    colour = ("--no-color",) if git.env.get("NO_COLOR") else ()
    command = ("diff", *(colour if terminal else _PLAIN), *options, old, new, "--", *paths)
    git = git.as_user() if terminal else git.as_user().with_config(_CONTEXT)
    with git.start(*command, stdin=None, stdout=None, stderr=None) as process:
        return process.wait()
