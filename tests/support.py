"""Real repositories for tests, with git as the judge."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from gitsnap import SnapError, Snapshots
from gitsnap.api.environment import read_environment
from gitsnap.capture.scanner import Scanner
from gitsnap.repo.finding import find_location
from gitsnap.repo.repo import Repo as LibraryRepo

BRIEF = """\
## Goal
Make login survive a lost token.

## Hard constraints
- No new dependency

## Decided
- Retry once in `a`, because a second failure is never transient

## Rejected
- Refreshing in the background, because it races with logout

## State
The retry works.

Next: cover the timeout.

## Open questions
- Should the retry be logged?
"""

# Root reads and writes anything unless it gives these capabilities up.
AS_ORDINARY_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
needs_permissions = pytest.mark.skipif(
    bool(AS_ORDINARY_USER) and not shutil.which("setpriv"), reason="root needs setpriv to feel permissions"
)
needs_lfs = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def git_version():
    words = subprocess.run(["git", "version"], capture_output=True, text=True, check=True).stdout.split()
    return tuple(int(part) for part in words[2].split(".")[:2])


def refusal(code, action, *args, **options):
    """The SnapError that the call must raise."""
    with pytest.raises(SnapError) as caught:
        action(*args, **options)
    assert caught.value.code == code, caught.value.message
    return caught.value


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *init_options):
        """With `a`, `b` and `d/c` committed on main."""
        os.makedirs(path)
        repo = cls(path)
        repo.git("init", "-q", "-b", "main", *init_options)
        for name in ("a", "b", "d/c"):
            repo.write(name, f"{name}\n")
        repo.commit("first")
        return repo

    @classmethod
    def unpacked(cls, path, archive):
        os.makedirs(path)
        repo = cls(path)
        repo.sh(f"tar -xzof '{archive}'")
        return repo

    def clone(self, name, *options, source=None):
        """Of its origin, beside it."""
        self.git("clone", "-q", *options, source or str(self.path.parent / "origin.git"), f"../{name}")
        return Repo(self.path.parent / name)

    @property
    def snaps(self):
        return Snapshots(self.path)

    def opened(self):
        """One request to the library's own view of this work tree."""
        environment = read_environment()
        return LibraryRepo(find_location(str(self.path), environment), environment).request()

    def run(self, *command, stdin="", env=None, cwd=""):
        done = subprocess.run(
            command,
            cwd=self.path / cwd,
            env={**os.environ, **(env or {})},
            input=stdin if isinstance(stdin, bytes) else stdin.encode(),
            capture_output=True,
            timeout=120,
            check=False,
        )
        return Result(done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    def _checked(self, *command, **options):
        result = self.run(*command, **options)
        assert result.code == 0, f"{command}: {result.out}{result.err}"
        return result.out.removesuffix("\n")

    def git(self, *args, **options):
        return self._checked("git", *args, **options)

    def sh(self, script, **options):
        return self._checked("sh", "-ec", script, **options)

    def snap(self, *args, code=0, ordinary_user=False, **options):
        """The installed command, through git. `code=None` accepts any exit code."""
        result = self.run(*(AS_ORDINARY_USER if ordinary_user else ()), "git", "snap", *args, **options)
        assert code in (None, result.code), f"git snap {args}: exit {result.code}\n{result.out}{result.err}"
        assert "Traceback" not in result.err
        return result

    def python(self, script, **options):
        return self.run(sys.executable, "-c", script, **options)

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def exists(self, name):
        return os.path.lexists(self.path / name)

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def git_path(self, name):
        return Path(self.git("rev-parse", "--path-format=absolute", "--git-path", name))

    def files(self):
        """Every file's mode and bytes, or link target."""
        found = {}
        for parent, folders, names in os.walk(self.path):
            folders[:] = [folder for folder in folders if folder != ".git"]
            for path in (Path(parent, name) for name in (*names, *folders) if name != ".git"):
                if path.is_symlink():
                    found[str(path.relative_to(self.path))] = ("link", os.readlink(path))
                elif path.is_file():
                    found[str(path.relative_to(self.path))] = (path.stat().st_mode & 0o777, path.read_bytes())
        return found

    def paths_in(self, tree):
        return self.git("ls-tree", "-r", "-z", "--name-only", tree).split("\0")[:-1]

    def tree_git_would_write(self):
        """`git add -A` and `git write-tree` on a copy of the index."""
        copy = Path.home().parent / "index-copy"
        copy.unlink(missing_ok=True)
        if self.git_path("index").exists():
            shutil.copy2(self.git_path("index"), copy)
        env = {"GIT_INDEX_FILE": str(copy)}
        self.git("-c", "core.splitIndex=false", "add", "-A", env=env)
        return self.git("-c", "core.splitIndex=false", "write-tree", env=env)

    def has_blob(self, content):
        oid = self.git("hash-object", "--stdin", stdin=content)
        return self.run("git", "cat-file", "-e", oid).code == 0

    def users_state(self):
        """What recording must leave alone: HEAD, branches, tags, stash, the index's bytes and config."""
        refs = self.git("for-each-ref", "refs/heads", "refs/tags", "refs/stash", "refs/remotes")
        files = [self.git_path(name) for name in ("HEAD", "index", "config")]
        return refs, [file.read_bytes() if file.exists() else None for file in files]

    def assert_healthy(self):
        """Git is content, and no lock or temporary file of ours remains."""
        checked = self.run("git", "fsck", "--strict", "--no-dangling")
        assert checked.code == 0 and "warning" not in checked.err, checked.err
        if self.git("remote"):
            self.git("fetch", "-q")
        common = Path(self.git("rev-parse", "--path-format=absolute", "--git-common-dir"))
        patterns = ("*.lock", "tmp_obj_*", "tmp_pack_*", "tmp-*")
        assert [str(path) for pattern in patterns for path in common.rglob(pattern)] == []
        assert list(self.path.rglob(".git-snap-*")) == []

    def turn(self, session, edit, label="a prompt"):
        """One turn of an agent, as its hooks record it. `edit` is a shell script or a function."""
        from gitsnap.sessions.turns import begin_turn, end_turn
        from gitsnap.store.lookup import named_session

        with self.opened() as opened:
            begin_turn(named_session(opened, session), Scanner(opened), label)
            self.sh(edit) if isinstance(edit, str) else edit()
            end_turn(named_session(opened, session), Scanner(opened))
