"""Where result files lie, and which of them were there before the session."""

import contextlib
import hashlib
import os
from collections.abc import Iterator

from gitsnap.capture.former import workspace_members
from gitsnap.capture.key_files import matching_files
from gitsnap.repo.repo import Repo

# A pattern that begins with one of these holds in every module of a build.
OUTPUT_FOLDERS = ("target", "build", "TestResults")
_NO_MODULES = {*OUTPUT_FOLDERS, "node_modules", "vendor", "venv", "site-packages", "__pycache__"}
_BUILD_FILES = ("pom.xml", ".gradle", ".gradle.kts", ".sln", ".slnx")
_LEVELS_BELOW_ROOT = 2
_LEVELS_BELOW_BUILD_FILE = 4
_SAMPLE = 1 << 18


def result_paths(repo: Repo) -> list[str]:
    """Return the files that match `snap.testResults`, at the top or in a module."""
    patterns = repo.settings.test_results
    tops = workspace_members(repo) if repo.is_workspace else [""]
    paths = [top + path for top in tops for path in matching_files(f"{repo.root}/{top}", patterns)]
    for module, output in () if repo.tracked_only else _output_folders(repo.root):
        own = [pattern for pattern in patterns if pattern.startswith(f"{output}/")]
        paths += [module + path for path in matching_files(f"{repo.root}/{module}", own)]
    return sorted(set(paths))


def _output_folders(root: str) -> Iterator[tuple[str, str]]:
    """Yield each module and the name of its output folder. Only a build's own folders are walked deeply."""
    waiting = [("", _LEVELS_BELOW_ROOT)]
    while waiting:
        module, levels = waiting.pop()
        try:
            with os.scandir(f"{root}/{module}") as entries:
                is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            continue
        if module and ".git" in is_folder:  # another repository's results are not this one's
            continue
        if any(name.endswith(_BUILD_FILES) for name in is_folder):
            levels = _LEVELS_BELOW_BUILD_FILE
        for name in filter(is_folder.get, is_folder):
            if name in OUTPUT_FOLDERS:
                yield module, name
            elif levels and name[0] != "." and name not in _NO_MODULES:
                left = min(levels - 1, 1) if name == "src" else levels - 1
                waiting.append((f"{module}{name}/", left))


def fingerprint(path: str) -> str | None:
    """Return a short hash of a file's size and its two ends, where runners write their times and totals."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                size, head = os.fstat(file.fileno()).st_size, file.read(_SAMPLE)
                file.seek(max(size - _SAMPLE, len(head)))
                return hashlib.sha256(b"%d %b%b" % (size, head, file.read(_SAMPLE))).hexdigest()[:16]
    return None


def present_fingerprints(repo: Repo) -> tuple[str, ...]:
    found = {fingerprint(f"{repo.root}/{path}") for path in result_paths(repo)}
    return tuple(sorted(filter(None, found)))
