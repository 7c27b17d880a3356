"""Key files, artifact folders and the loop state. A fault in any of them is only a warning."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from gitsnap.capture.bounds import MAX_DEPTH, Bounds
from gitsnap.git.rules import tracked_paths
from gitsnap.policy import is_safe_path, path_matcher
from gitsnap.repo.repo import Repo
from gitsnap.store.codec import storable_time
from gitsnap.store.loop_state import parse_state
from gitsnap.store.records import Digest
from gitsnap.system.reading import TOO_LARGE, NotReadable, is_settled, read_file, signature

_MAX_STATE_BYTES = 1 << 20


class KeyFiles(NamedTuple):
    digests: tuple[Digest, ...]
    artifacts: tuple[Digest, ...]
    loop_state: str | None
    warnings: tuple[str, ...]
    hashes: dict[str, Any]


def matching_files(root: str, patterns: list[str]) -> list[str]:
    """Return the files that match. Paths in the work tree only, since records hold no absolute path."""
    found = {path for pattern in filter(is_safe_path, patterns) for path in _matches(root, pattern)}
    return sorted(path for path in found if not os.path.isdir(f"{root}/{path}"))


def _matches(root: str, pattern: str) -> list[str]:
    if not any(char in pattern for char in "*?["):
        return [pattern] if os.path.lexists(f"{root}/{pattern}") else []
    # glob's own `**` recurses without limit, so it is expanded here.
    before, any_depth, after = f"/{pattern}/".partition("/**/")
    if not any_depth:
        return glob.glob(pattern, root_dir=root)
    found = []
    for top in _matches(root, before[1:]) if before else [""]:
        for parent, inner, _ in os.walk(os.path.join(root, top)):
            folder = os.path.join(parent, "")[len(os.path.join(root, "")) :]
            inner[:] = [name for name in inner if name[0] != "." and folder.count("/") < MAX_DEPTH]
            found += [folder + path for path in _matches(parent, after[:-1] or "*")]
    return found


def _files_below(root: str, folders: list[str], bounds: Bounds) -> Iterator[str]:
    for folder in filter(is_safe_path, folders):
        for parent, inner, names in os.walk(f"{root}/{folder}"):
            prefix = f"{parent}/"[len(root) + 1 :]
            closed = bounds.folder_around(prefix)
            inner[:] = [] if closed else sorted(set(inner) - {".git"})
            yield from () if closed else (prefix + name for name in sorted(names))


def _sources(repo: Repo, bounds: Bounds) -> tuple[Iterator[str], Iterator[str], str | None]:
    """Return the paths of the key files, the artifacts and the state file."""
    root, settings = repo.root, repo.settings
    state_file = settings.state_file
    if repo.tracked_only:
        tracked = [path for path in tracked_paths(repo.git) if os.path.isfile(f"{root}/{path}")]
        is_key_file = path_matcher(tuple(f"/{pattern}" for pattern in settings.key_files))
        folders = tuple(f"{folder}/" for folder in settings.artifact_dirs)
        key_files = list(filter(is_key_file, tracked))
        artifacts: Iterator[str] = (path for path in tracked if path.startswith(folders))
        state_file = state_file if state_file in tracked else None
    else:
        key_files = matching_files(root, settings.key_files)
        artifacts = _files_below(root, settings.artifact_dirs, bounds)
    real_folder = cache(lambda folder: os.path.realpath(f"{root}/{folder}"))

    def in_bounds(path: str) -> bool:
        folder, _, name = path.rpartition("/")
        full = os.path.join(real_folder(folder), name)
        target = repo.relative(os.path.realpath(full) if os.path.islink(full) else full)
        return not any(bounds.folder_around(p) or not is_safe_path(p) for p in (path, target) if p)

    readable_state = state_file if state_file and in_bounds(state_file) else None
    return filter(in_bounds, key_files), filter(in_bounds, artifacts), readable_state


def read_key_files(repo: Repo, bounds: Bounds, known: dict[str, Any], started_ns: int) -> KeyFiles:
    root, settings = repo.root, repo.settings
    key_files, all_artifacts, state_file = _sources(repo, bounds)
    warnings: list[str] = []
    hashes: dict[str, Any] = {}
    limit = settings.max_file_size

    def digests(paths: Iterable[str], what: str) -> Iterator[Digest]:
        for path in paths:
            try:
                info = os.stat(f"{root}/{path}")
                seen, sha256 = known.get(path, (None, ""))
                if seen != signature(info):
                    sha256 = _sha256(os.path.realpath(f"{root}/{path}"), limit)
            except (OSError, NotReadable):
                warnings.append(f"{what} {path} cannot be read")
                continue
            if sha256 and is_settled(info, started_ns):
                hashes[path] = (signature(info), sha256)
            yield Digest(path, sha256, info.st_size, storable_time(info.st_mtime))

    most = settings.max_new_files
    artifacts = list(islice(all_artifacts, most + 1))
    if len(artifacts) > most:
        warnings.append(f"only the first {most} artifacts are listed (snap.maxNewFiles)")
    return KeyFiles(
        tuple(digests(key_files, "key file")),
        tuple(digests(artifacts[:most], "artifact")),
        _loop_state(root, state_file, warnings),
        tuple(warnings),
        hashes,
    )


def _sha256(path: str, limit: int) -> str:
    try:
        content = read_file(path, limit)
    except NotReadable as error:
        if error.reason != TOO_LARGE:
            raise
        return ""
    return hashlib.sha256(content.data).hexdigest() if content else ""


def _loop_state(root: str, path: str | None, warnings: list[str]) -> str | None:
    if path is None:
        return None
    try:
        content = read_file(os.path.realpath(f"{root}/{path}"), _MAX_STATE_BYTES)
        if content is None:
            return None
        text = content.data.decode("utf-8-sig")
        parse_state(text)
    except NotReadable as error:
        warnings.append(f"state file {path} was not read: {error.reason}")
    except ValueError as error:
        warnings.append(f"state file {path} is not valid JSON: {error}")
    else:
        return text
    return None
