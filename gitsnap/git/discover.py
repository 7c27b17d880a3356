"""Finding a repository as git does, and making a bare one."""

import os
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.process import Git, Output
from gitsnap.system.environment import Environment

_QUESTIONS = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-object-format")


class Location(NamedTuple):
    """A work tree and its git folders. Unless it is `in_repository`, those are a store of our own."""

    root: str
    git_dir: str
    common_dir: str
    object_format: str
    in_repository: bool = True


def find_repository(folder: str, environment: Environment) -> Location | None:
    """Return the folder's repository, or None. `GIT_DIR` counts only for the current directory."""
    plain = Git.at(folder, environment.variables)
    named = {
        name: value for name in ("GIT_DIR", "GIT_WORK_TREE") if (value := environment.variables.get(name))
    }
    if not named or folder != environment.current_folder:
        return _locate(plain)
    given = _locate(plain.with_env(**named))
    if given and "GIT_WORK_TREE" in named:
        return given
    # With GIT_DIR alone, git takes any subfolder for the whole work tree. Hooks that `cd` hit this.
    found = _locate(plain)
    return found if given is None or (found and found.git_dir == given.git_dir) else given


def _locate(git: Git) -> Location | None:
    result = git.attempt("rev-parse", "--path-format=absolute", *_QUESTIONS)
    if result.code:
        if "not a git repository" in result.err and "not a git repository: /" not in result.err:
            return None
        raise _cannot_open(result)
    answers = os.fsdecode(result.out).split("\n")[:-1]
    if len(answers) != len(_QUESTIONS):  # a newline in a path, or a git that echoes unknown options
        git.require_supported_version()
        answers = [git.text("rev-parse", "--path-format=absolute", question) for question in _QUESTIONS]
    return Location(answers[0], answers[1], answers[2], answers[3])


def _cannot_open(result: Output) -> SnapError:
    if "must be run in a work tree" in result.err:
        return SnapError("no-work-tree", "there is no work tree here", "run git snap inside a checkout")
    cause = result.err.strip().partition("\n")[0].removeprefix("fatal: ")
    return SnapError("bad-repository", f"git cannot open this repository: {cause}", "see: git status")


def create_bare(git: Git, path: str, object_format: str, marker: str = "") -> None:
    """Create a bare repository that only its owner can read. It appears at once, with the file `marker`."""
    import shutil  # loads every compression library
    import tempfile  # loads random

    parent = os.path.dirname(path)
    os.makedirs(parent, exist_ok=True)
    draft = tempfile.mkdtemp(prefix="tmp-", dir=parent)
    try:
        git = git.elsewhere(draft).with_env(GIT_DEFAULT_REF_FORMAT="files")
        git.run(
            "init", "--quiet", "--bare", "--template=", "--shared=false", f"--object-format={object_format}"
        )
        if marker:
            os.makedirs(os.path.dirname(f"{draft}/{marker}"), exist_ok=True)
            open(f"{draft}/{marker}", "x").close()
        os.rename(draft, path)
    except OSError:
        if not os.path.isdir(path):  # otherwise another process made it first
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
