"""Keeping git from running the programs that an inner repository's own config names.

Whoever can write to the work tree can make a repository in it. So git never reads such a config: it gets a
stand-in for the common git folder, with links to the real one's content and a copy of the harmless settings.
A copy, unlike an override, cannot be outrun by a config that changes after it was checked.
"""

import atexit
import contextlib
import os
import re
from collections.abc import Iterable
from functools import cache
from hashlib import sha256

from gitsnap.git.config import read_config
from gitsnap.git.process import Git, nul_split
from gitsnap.system.reading import NotReadable, read_file
from gitsnap.system.spelling import path_below
from gitsnap.system.temporary import temporary_folder
from gitsnap.system.writing import replace_file

# In a stand-in's config, this names each filter that is turned off.
WITHHELD_FILTER = "snap.standin.withheldfilter"

_LINKED = ("objects", "refs", "packed-refs", "reftable", "shallow", "logs", "info")
_HARMLESS = (
    r"core\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|trustctime|checkstat"
    r"|autocrlf|eol|checkroundtripencoding|excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone)"
    r"|extensions\.(objectformat|refstorage)|index\.sparse|sparse\.\w+|snap\.\w+|user\.(name|email)"
)
_FILTER_COMMANDS = ("clean", "smudge", "process")
_LFS_KEYS = ("lfs.extension.", "lfs.storage")
_MOST_CONFIG_BYTES = 1 << 20

Setting = tuple[str, str]


def guarded(outer: Git, inner: Git) -> Git:
    """Return `inner` if its git folder is trusted, and else a git that reads a stand-in's config."""
    assert outer.nesting
    state_folder = os.path.dirname(outer.nesting.store)
    git_dir = os.path.realpath(inner.env["GIT_DIR"])
    if path_below(os.path.dirname(state_folder), git_dir) is not None:
        return inner.with_env(GIT_DIR=git_dir)
    common = os.path.normpath(os.path.join(git_dir, os.fsdecode(_read(f"{git_dir}/commondir")).rstrip("\n")))
    if not os.access(state_folder, os.W_OK):
        state_folder = _folder_until_exit()
    name = sha256(os.fsencode(f"{git_dir}\0{common}")).hexdigest()[:16]
    stand_in = f"{state_folder}/inner/{name}.git"
    sources = (_read(f"{common}/config"), _read(f"{git_dir}/config.worktree"))
    stamp, written = f"# {sha256(repr(sources).encode()).hexdigest()}\n", _read(f"{stand_in}/config")
    if not written.startswith(stamp.encode()):
        own = _own_settings(inner)
        kept = [(key, value) for key, value in own if re.fullmatch(_HARMLESS, key)]
        is_partial = any(key.endswith((".promisor", ".partialclone")) for key, _ in own)
        if is_partial or any(key.startswith(("filter.", "include", *_LFS_KEYS)) for key, _ in own):
            stamp = ""  # the answer depends on other files too
            users = read_config(outer, r"^(filter\.|snap\.trust$)")
            if _is_trusted(git_dir, users.get("snap.trust", ()), outer.env.get("HOME", "~")):
                return inner.with_env(GIT_DIR=git_dir)
            kept += _filter_settings(dict(own), users)
        if (text := os.fsencode(stamp + "".join(map(_config_entry, kept)))) != written or not text:
            _make_stand_in(stand_in, common, text)
    return inner.with_env(GIT_COMMON_DIR=stand_in)


def _read(path: str) -> bytes:
    with contextlib.suppress(NotReadable):
        content = read_file(os.path.realpath(path), _MOST_CONFIG_BYTES)
        return content.data if content else b""
    return b""


@cache
def _folder_until_exit() -> str:
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(temporary_folder())


def _own_settings(git: Git) -> list[Setting]:
    """Return the settings of the repository's own files, with what those include."""
    fields = nul_split(git.run("config", "-z", "--list", "--show-scope"))
    own = (
        item.partition("\n")
        for scope, item in zip(fields[::2], fields[1::2], strict=True)
        if scope in ("local", "worktree")
    )
    return [(key, value if has_value else "true") for key, has_value, value in own]


def _is_trusted(git_dir: str, values: Iterable[str], home: str) -> bool:
    """Return whether `snap.trust` names this git folder, or a work tree whose `.git` holds it."""
    paths = (home + value[1:] if value.startswith("~/") else value for value in values)
    named = map(os.path.realpath, filter(os.path.isabs, paths))
    return any(path == git_dir or path_below(f"{path}/.git", git_dir) is not None for path in named)


def _filter_settings(own: dict[str, str], users: dict[str, list[str]]) -> list[Setting]:
    """Return the filters whose commands the user's config has too, and settings that turn off the rest."""
    filters = [(key, value) for key, value in own.items() if re.match(r"filter\..+\.", key)]
    foreign = {
        key[7:].rpartition(".")[0]
        for key, value in filters
        if key.rpartition(".")[2] in _FILTER_COMMANDS and value not in users.get(key, ())
    }
    if any(key.startswith(_LFS_KEYS) for key in own):
        foreign.add("lfs")  # without these, it would not convert the files as their repository does
    for name in sorted(foreign):
        filters = [(key, value) for key, value in filters if key.rpartition(".")[0] != f"filter.{name}"]
        filters += [(f"filter.{name}.{command}", "") for command in _FILTER_COMMANDS]
        filters += [(f"filter.{name}.required", "false"), (WITHHELD_FILTER, name)]
    return filters


def _config_entry(setting: Setting) -> str:
    key, value = (text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for text in setting)
    section, *middle, name = key.split(".")
    subsection = f' "{".".join(middle)}"' if middle else ""
    return f'[{section}{subsection}]\n{name} = "{value}"\n'


def _make_stand_in(folder: str, common: str, config: bytes) -> None:
    os.makedirs(folder, exist_ok=True)
    for name in _LINKED:
        with contextlib.suppress(FileExistsError):
            os.symlink(f"{common}/{name}", f"{folder}/{name}")
    replace_file(f"{folder}/config", config, f"{os.path.dirname(os.path.dirname(folder))}/tmp-", durable=True)
