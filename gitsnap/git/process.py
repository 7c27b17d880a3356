"""The one door to the git program."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

from gitsnap.errors import SnapError
from gitsnap.system.temporary import input_file

MINIMUM_VERSION = (2, 34)

# A calling git (a hook, an alias, `rebase --exec`) leaves these behind, aimed at its own operation.
_INHERITED = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "NAMESPACE", "CONFIG"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH"),
        *("LITERAL_PATHSPECS", "GLOB_PATHSPECS", "NOGLOB_PATHSPECS", "ICASE_PATHSPECS"),
        *("DIFF_OPTS", "EXTERNAL_DIFF", "FLUSH"),
    )
)

_PINNED_CONFIG = (
    f"core.hooksPath={os.devnull}",  # recording must not run the user's hooks
    "hook.reference-transaction.enabled=false",  # nor those that newer gits take from config
    "hook.post-index-change.enabled=false",
    "core.splitIndex=false",  # writing a split copy could expire the user's shared index
    "core.safecrlf=false",
    "core.fsync=objects,reference",  # ignored before git 2.36
    "color.ui=false",
    "diff.autoRefreshIndex=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "gc.auto=0",
    "maintenance.auto=false",
)

# Only these see inner repositories' content. A command that writes would take it for stored already.
_READING = frozenset(("cat-file", "checkout-index", "diff", "diff-tree", "grep", "ls-tree"))

Stream = int | IO[bytes] | None


class Output(NamedTuple):
    code: int
    out: bytes
    err: str


class Nesting(NamedTuple):
    """The store of inner repositories' content, and the file that lists them. Neither need exist."""

    store: str
    roots_file: str


def quoted(path: str) -> bytes:
    """Return a path quoted in C style, for the places where git reads a list of paths."""
    raw = os.fsencode(path)
    return b'"' + raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n") + b'"'


def nul_joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def nul_split(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]


def lines_of(items: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{item}\n" for item in items))


def failure(command: str, stderr: str) -> SnapError:
    cause = "; ".join(line for line in stderr.splitlines() if line and not line.startswith("hint:"))
    if "No space left" in cause or "Out of diskspace" in cause:
        return SnapError("disk-full", f"the disk is full: {cause}", "free some space and try again")
    return SnapError("git-failed", f"git {command} failed: {cause}", "check the store with: git snap fsck")


class Git:
    """Runs git in one place with one environment. Output is bytes, and never depends on user settings."""

    def __init__(
        self,
        cwd: str,
        env: Mapping[str, str],
        config: Sequence[str] = _PINNED_CONFIG,
        nesting: Nesting | None = None,
    ) -> None:
        self.cwd = cwd
        self.env = dict(env)
        self._config = config
        self.nesting = nesting

    @classmethod
    def at(cls, cwd: str, variables: Mapping[str, str]) -> "Git":
        """Return a git that finds its repository from `cwd`, whatever a calling git left in `variables`."""
        pinned = {"LANGUAGE": "en", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1"}
        return cls(cwd, {name: value for name, value in variables.items() if name not in _INHERITED} | pinned)

    def elsewhere(self, cwd: str) -> "Git":
        """Return a git for another repository, with the same user's environment."""
        return Git.at(cwd, self.env)

    def with_env(self, **env: str) -> "Git":
        return Git(self.cwd, {**self.env, **env}, self._config, self.nesting)

    def with_config(self, *settings: str) -> "Git":
        return Git(self.cwd, self.env, (*self._config, *settings), self.nesting)

    def borrowing(self, folder: str) -> "Git":
        """Return a git that also reads the objects in this folder."""
        return self.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.fsdecode(quoted(folder)))

    def within(self, folder: str) -> "Git":
        return Git(folder, self.env, self._config, self.nesting)

    def with_nesting(self, nesting: Nesting | None) -> "Git":
        return Git(self.cwd, self.env, self._config, nesting)

    def without_index(self) -> "Git":
        """Return a git with no index, for commands that would spend most of their time loading it in vain."""
        absent = f"{self.env['GIT_DIR']}/gitsnap/no-index"
        return self.with_env(GIT_INDEX_FILE=absent).with_config("core.fsmonitor=")

    def as_user(self) -> "Git":
        """Return a git with the user's own hooks and display settings, for transport and patches."""
        return Git(self.cwd, self.env, ("gc.auto=0", "maintenance.auto=false"), self.nesting)

    def _variables(self, command: str) -> dict[str, str]:
        if command in _READING and self.nesting and os.path.isdir(self.nesting.store):
            lent = os.fsdecode(quoted(f"{self.nesting.store}/objects"))
            return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": lent, **self.env}
        return self.env

    def start(
        self,
        *args: str,
        stdin: Stream = subprocess.PIPE,
        stdout: Stream = subprocess.PIPE,
        stderr: Stream = subprocess.PIPE,
        outlive_with: int | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start git. Given a lock's descriptor in `outlive_with`, it holds that and outlives our death."""
        options = [word for setting in self._config for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", *options, *args],
                cwd=self.cwd,
                env=self._variables(args[0]),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=() if outlive_with is None else (outlive_with,),
                start_new_session=outlive_with is not None,
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise SnapError(
                "git-missing", "git was not found on PATH", "install git 2.34 or newer and try again"
            ) from None

    def attempt(self, *args: str, feed: bytes = b"", outlive_with: int | None = None) -> Output:
        return finish(self.start(*args, outlive_with=outlive_with), feed)

    def run(self, *args: str, feed: bytes = b"", ok: Sequence[int] = (0,)) -> bytes:
        result = self.attempt(*args, feed=feed)
        if result.code not in ok:
            raise failure(args[0], result.err)
        return result.out

    def text(self, *args: str, feed: bytes = b"", ok: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*args, feed=feed, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, feed: bytes = b"") -> Iterator[str]:
        """Yield NUL-separated output of any length, in flat memory."""
        with input_file(feed) as source, input_file(b"") as errors:
            with self.start(*args, stdin=source, stderr=errors) as process:
                assert process.stdout is not None
                rest = b""
                while block := process.stdout.read(1 << 16):
                    *whole, rest = (rest + block).split(b"\0")
                    yield from map(os.fsdecode, whole)
            if process.returncode:
                errors.seek(0)
                raise failure(args[0], errors.read().decode(errors="replace"))

    def require_supported_version(self) -> None:
        version = self.text("version").split()[2]
        if tuple(int(part) for part in version.split(".")[:2]) < MINIMUM_VERSION:
            raise SnapError("git-too-old", f"git {version} is too old", "install git 2.34 or newer")


def finish(process: subprocess.Popen[bytes], feed: bytes = b"") -> Output:
    out, err = process.communicate(feed)
    return Output(process.returncode, out or b"", (err or b"").decode(errors="replace"))
