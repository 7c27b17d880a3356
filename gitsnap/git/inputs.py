"""The files outside the work tree on which git's view of it depends."""

import contextlib
import os
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from gitsnap.git.process import Git, nul_split
from gitsnap.system.environment import Environment
from gitsnap.system.reading import is_settled, signature

_NAMES_A_FILE = ("include.", "includeif.", "core.excludesfile", "core.attributesfile")
# A partial clone fetches as it reads, by whatever program its settings name.
_NAMES_A_PROGRAM = r"filter\.|core\.fsmonitor|extensions\.partialclone|remote\..*\.promisor"


class Configuration(NamedTuple):
    """Git's `settings`, the `files` that they and the rules may come from, and those that run `programs`."""

    settings: tuple[str, ...]
    files: tuple[str, ...]
    programs: frozenset[str]


def read_configuration(git: Git, git_dir: str, common_dir: str, environment: Environment) -> Configuration:
    fields = nul_split(git.run("config", "-z", "--list", "--show-origin"))
    variables, personal = environment.variables, f"{environment.config_folder}/git"
    files = [
        variables.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
        variables.get("GIT_CONFIG_GLOBAL") or f"{environment.home}/.gitconfig",
        *("/etc/gitattributes", f"{personal}/config", f"{personal}/ignore", f"{personal}/attributes"),
        *rule_files(git_dir, common_dir),
    ]
    for origin, setting in zip(fields[::2], fields[1::2], strict=True):
        source = os.path.join(git.cwd, origin[5:] if origin.startswith("file:") else "")
        files += [source] if origin.startswith("file:") else []
        if setting.startswith(_NAMES_A_FILE):
            base = os.path.dirname(source) if setting.startswith("include") else git.cwd
            files.append(os.path.join(base, environment.expanded(setting.partition("\n")[2])))
    programs = frozenset(setting for setting in fields[1::2] if re.match(_NAMES_A_PROGRAM, setting))
    return Configuration(tuple(fields[1::2]), tuple(dict.fromkeys(files)), programs)


def rule_files(git_dir: str, common_dir: str) -> list[str]:
    """Return a repository's own files of settings and rules."""
    own = (f"{git_dir}/{name}" for name in ("config.worktree", "info/sparse-checkout"))
    return [*own, *(f"{common_dir}/{name}" for name in ("config", "info/exclude", "info/attributes"))]


def state_files_of(git_dir: str, common_dir: str) -> list[str]:
    """Return the files that hold a work tree's index, its HEAD and HEAD's reflog."""
    files = [f"{git_dir}/{name}" for name in ("index", "HEAD", "logs/HEAD", "reftable/tables.list")]
    files += [f"{common_dir}/packed-refs", f"{common_dir}/reftable/tables.list"]
    ref = f"{git_dir}/HEAD"
    with contextlib.suppress(OSError):
        while True:  # a branch can stand for another
            with open(ref, "rb") as file:
                text = os.fsdecode(file.readline(4096)).rstrip("\n")
            ref = f"{common_dir}/{text.removeprefix('ref: ')}"
            if not text.startswith("ref: refs/") or ref in files:
                break
            files.append(ref)
    return files


def stamp_of(paths: Iterable[str]) -> tuple[object, ...]:
    """Return what is equal later only if none of the files has changed. A file too new to tell never is."""
    now = time.time_ns()

    def stamp(path: str) -> object:
        try:
            info = os.stat(path)
        except OSError:
            return None
        return signature(info) if is_settled(info, now) else object()

    return tuple(map(stamp, paths))
