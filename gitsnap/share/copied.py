"""Find outgoing files that are copies of an ignored or secret-like one, as after `cp -r`."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import islice

from gitsnap.git.rules import ignored_now
from gitsnap.git.trees import TreeView, all_files
from gitsnap.policy import is_rebuilt, is_sample, is_secret_name
from gitsnap.repo.on_disk import blob_on_disk
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import stored_state
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Side, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_logs
from gitsnap.system.births import written_ns
from gitsnap.system.reading import NotReadable, stream_file

# Unrelated files are alike if they are tiny, or if they are what every project has.
_FEWEST_BYTES = 16
_BOILERPLATE = r"(?i)(?:.*/)?(?:(?:un)?licen[cs]e|copying|notice|\.git|\.editorconfig)[^/]*"
_MOST_SEARCHED = 100_000
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize %d\n"
_POINTER_BYTES = range(126, 140)


def private_originals(
    sessions: Collection[StoredSession], files: Mapping[str, Collection[str]], sizes: Mapping[str, int]
) -> dict[str, str]:
    """Return the private file of which a blob is a copy, for each that is one. `files` has their paths."""
    here = [session.reloaded() for session in sessions if session.here and session.header.pre]
    if not here or not files:
        return {}
    repo, found = here[0].repo, dict[str, str]()
    states = [stored_state(s, one) for s in here for one in (s.header.pre, s.header.snapshot)]
    skipped = {skip.path for state in states for skip in state.detail.skipped if is_secret_name(skip.path)}
    twins = list(_twins(repo, skipped, {oid: sizes[oid] for oid in files if oid in sizes}))
    tree_blobs = cache(lambda tree: {entry.oid for entry in all_files(repo.git, tree).values()})
    for session in here:
        pre = stored_state(session, session.header.pre)
        head = TreeView(repo.shared.objects, repo.shared.objects.tree_of(pre.head))
        at_start = [(oid, path, 0) for oid, path in _secret_at_start(session) if oid in files]
        for oid, path, written in (*at_start, *twins):
            if oid in found or oid in tree_blobs(head.tree):
                continue
            # Else the private one may be the copy, as a build product is, or a `.env` made from its template.
            is_new = written <= (pre.time + 1) * 10**6 and oid not in tree_blobs(pre.tree)
            times = (_since(session, one, oid) for one in files[oid])
            # Two names of one file have the same times, so neither was first.
            is_link = any(_is_hard_link(repo, one, path) and not head.file(one) for one in files[oid])
            if is_new or is_link or (written and written < min(filter(None, times), default=0)):
                found[oid] = path
    return found


def _is_hard_link(repo: Repo, one: str, other: str) -> bool:
    with contextlib.suppress(OSError):
        return one != other and os.path.samestat(*(os.lstat(f"{repo.root}/{path}") for path in (one, other)))
    return False


def _since(session: StoredSession, path: str, oid: str) -> int:
    """Return since when a file has had these bytes, in nanoseconds, or 0 if the disk does not tell."""
    repo, objects = session.repo, session.repo.shared.objects
    if is_sample(path):  # a template is often written second
        return 0
    if blob_on_disk(repo, path, repo.settings.max_file_size) != oid and _pointer_on_disk(repo, path) != oid:
        return 0
    written = written_ns(f"{repo.root}/{path}")
    for record in session.records("log", *SNAPSHOT_KINDS):  # a stash or a rewind writes the same bytes anew
        if (entry := TreeView(objects, record.part(SnapshotPart).tree).file(path)) and entry.oid == oid:
            return written if written <= (record.stamp.time + 1) * 10**6 else 0
    return written


def _pointer_on_disk(repo: Repo, path: str) -> str | None:
    """Return the blob that Git LFS would put in this file's place."""
    with contextlib.suppress(OSError, NotReadable):
        full, digest = f"{repo.root}/{path}", hashlib.sha256()
        for chunk in stream_file(full, size := os.lstat(full).st_size):
            digest.update(chunk)
        return repo.shared.objects.blob_id(_LFS_POINTER % (digest.hexdigest().encode(), size))
    return None


def _sizes_in_lfs(repo: Repo, sizes: Mapping[str, int]) -> set[int]:
    """Return the sizes of the files for which those of the blobs stand that are pointers of Git LFS."""
    blobs = repo.shared.objects.reader.read([oid for oid, size in sizes.items() if size in _POINTER_BYTES])
    return {int(size) for blob in blobs if blob for size in re.findall(rb"\nsize (\d+)\n\Z", blob.data)}


def _twins(repo: Repo, skipped: set[str], sizes: Mapping[str, int]) -> Iterator[tuple[str, str, int]]:
    """Yield the blob, path and time of writing of each private file that equals one of these blobs."""
    in_lfs = _sizes_in_lfs(repo, sizes)
    wanted = {*sizes.values(), *in_lfs} - {0}
    for path in islice(_private_files(repo, skipped), _MOST_SEARCHED):
        with contextlib.suppress(OSError):
            info = os.lstat(f"{repo.root}/{path}")
            if info.st_size not in wanted or not stat.S_ISREG(info.st_mode):
                continue
            is_telling = info.st_size >= _FEWEST_BYTES and not re.fullmatch(_BOILERPLATE, path)
            if is_telling or is_secret_name(path):
                pointer = _pointer_on_disk(repo, path) if info.st_size in in_lfs else None
                for oid in (blob_on_disk(repo, path, repo.settings.max_file_size), pointer):
                    if oid and oid in sizes:
                        yield oid, path, written_ns(f"{repo.root}/{path}")


def _private_files(repo: Repo, skipped: set[str]) -> Iterator[str]:
    """Yield the skipped and the ignored files, the shallowest first."""
    paths = sorted({*skipped, *ignored_now(repo.git)})
    yield from (path for path in paths if not path.endswith("/"))
    folders = [path for path in paths if path.endswith("/")]
    for folder in folders:  # it grows on the way
        full = f"{repo.root}/{folder}"
        # A linked work tree holds the project's own files, and a virtual environment published ones.
        if is_rebuilt(folder) or os.path.isfile(f"{full}.git") or os.path.isfile(f"{full}pyvenv.cfg"):
            continue
        with contextlib.suppress(OSError), os.scandir(full) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                elif entry.name != ".git":
                    folders.append(f"{folder}{entry.name}/")


def _secret_at_start(session: StoredSession) -> Iterator[tuple[str, str]]:
    """Yield the blob and path of each secret-like file as it was before a step changed or removed it."""
    objects, first = session.repo.shared.objects, dict[str, Side | None]()
    for log in step_logs(session, [turn.id for turn in session.records("log", "turn")]).values():
        for file in (file for step in log.steps for file in step.files):
            first.setdefault(file.path, file.before)
    for path, side in first.items():
        if side and side.oid and side.oid != objects.blob_id(b"") and is_secret_name(path):
            yield side.oid, path
