"""Key files, artifact folders and the loop state. A fault in any of them is only a warning."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from gitsnap.capture.files import TOO_LARGE, NotReadable, is_settled, read_file, signature
from gitsnap.policy import Settings, is_safe_path
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Digest

_MAX_STATE_BYTES = 1 << 20
_MAX_STATE_DEPTH = 64


class Context(NamedTuple):
    key_files: tuple[Digest, ...]
    artifacts: tuple[Digest, ...]
    loop_state: str | None
    warnings: tuple[str, ...]
    hashes: dict[str, Any]


def matching_files(root: str, patterns: list[str]) -> list[str]:
    """Paths in the work tree only, since records hold no absolute path."""
    found: set[str] = set()
    for pattern in filter(is_safe_path, patterns):
        if any(char in pattern for char in "*?["):
            import glob

            found.update(glob.glob(pattern, root_dir=root, recursive=True))
        elif os.path.lexists(f"{root}/{pattern}"):
            found.add(pattern)
    return sorted(path for path in found if not os.path.isdir(f"{root}/{path}"))


def _files_below(root: str, folders: list[str]) -> Iterator[str]:
    for folder in filter(is_safe_path, folders):
        for parent, inner, names in os.walk(f"{root}/{folder}"):
            inner[:] = sorted(set(inner) - {".git"})
            yield from (f"{parent}/{name}"[len(root) + 1 :] for name in sorted(names))


def read_context(root: str, settings: Settings, known: dict[str, Any], started_ns: int) -> Context:
    warnings: list[str] = []
    hashes: dict[str, Any] = {}
    limit = settings.max_file_size

    def digests(paths: list[str], what: str) -> Iterator[Digest]:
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
    artifacts = list(islice(_files_below(root, settings.artifact_dirs), most + 1))
    if len(artifacts) > most:
        warnings.append(f"only the first {most} artifacts are listed (snap.maxNewFiles)")
    return Context(
        tuple(digests(matching_files(root, settings.key_files), "key file")),
        tuple(digests(artifacts[:most], "artifact")),
        _loop_state(root, settings.state_file, warnings),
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
    if path is None or not is_safe_path(path):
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


def parse_state(text: str) -> Any:
    """Raises ValueError for whatever could not be printed as JSON again."""
    import json

    try:
        state = json.loads(text)
        json.dumps(state, allow_nan=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [state]
    for _ in range(_MAX_STATE_DEPTH):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise ValueError("it is nested too deeply")
    return state
