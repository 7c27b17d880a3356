"""Find outgoing files that hold what an ignored or secret-like one had first, as after `cp -r`."""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice, takewhile

from gitsnap.errors import SnapError
from gitsnap.git.reader import RawObject
from gitsnap.git.rules import ignored_now
from gitsnap.git.trees import TreeView, blobs_in
from gitsnap.policy import is_rebuilt, is_sample, is_secret_name
from gitsnap.repo.on_disk import blob_on_disk
from gitsnap.repo.repo import Repo
from gitsnap.sessions.moved_in import sessions_before
from gitsnap.sessions.states import stored_state
from gitsnap.share.archives import unpacked
from gitsnap.share.passwords import telling_passwords
from gitsnap.share.published import Published
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Side, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_content, step_logs
from gitsnap.system.births import written_ns
from gitsnap.system.reading import NotReadable, read_file, stream_file

# Unrelated files are alike if they are tiny, or if they are what every project has.
_FEWEST_BYTES = 16
_BOILERPLATE = r"(?i)(?:.*/)?(?:(?:un)?licen[cs]e|copying|notice|\.git|\.editorconfig)[^/]*"
_MOST_SEARCHED = 100_000
_SETTINGS_BYTES = 64 << 10
_BUILT_SITE = r"(?:.*/)?(?:public|_?site|www|static|staticfiles|output)/"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize %d\n"
_POINTER_BYTES = range(126, 140)


class PrivateContent:
    """What the outgoing blobs have of private files. `files` has each blob's paths."""

    def __init__(self, here: Sequence[StoredSession], files: Mapping[str, Collection[str]]) -> None:
        self._repo = repo = here[0].repo
        self._files = files
        self._starts = [(s, stored_state(s, s.header.pre), list(_secret_at_start(s))) for s in here]
        states = (one for s, pre, _ in self._starts for one in (pre, stored_state(s, s.header.snapshot)))
        skipped = {
            skip.path for state in states for skip in state.detail.skipped if is_secret_name(skip.path)
        }
        self._private = list(islice(_private_files(repo, skipped), _MOST_SEARCHED))
        self._blobs_in = cache(partial(blobs_in, repo.shared.objects))

    def _contents(self, blobs: Iterable[str]) -> Iterator[RawObject]:
        return filter(
            None, self._repo.shared.objects.reader.read(list(blobs), self._repo.settings.max_file_size)
        )

    def copies(self, sizes: Mapping[str, int]) -> Iterator[tuple[str, str]]:
        """Yield each blob that is an exact copy or an archive with one, and the private file."""
        repo, files, objects = self._repo, self._files, self._repo.shared.objects
        sizes = {oid: sizes[oid] for oid in files if oid in sizes}
        archives: dict[str, set[str]] = {}
        in_lfs: set[int] = set()
        for blob in self._contents(sizes):
            if len(blob.data) in _POINTER_BYTES:
                in_lfs.update(map(int, re.findall(rb"\nsize (\d+)\n\Z", blob.data)))
            for member in unpacked(blob.data):
                if (oid := objects.blob_id(member)) not in files:
                    archives.setdefault(oid, set()).add(blob.oid)
                    sizes[oid] = len(member)
        twins = list(_twins(repo, self._private, sizes, in_lfs))
        for session, pre, at_start in self._starts:
            head = TreeView(objects, objects.tree_of(pre.head))
            for twin, path, written in (*((oid, path, 0) for oid, path in at_start), *twins):
                is_packed = twin in archives and twin not in self._blobs_in(pre.tree)
                for oid in archives[twin] if is_packed else files.keys() & {twin}:
                    if oid in self._blobs_in(head.tree):
                        continue
                    # Else the private one may be the copy: a build product, or a `.env` from its template.
                    is_new = _is_before(written, pre.time) and oid not in self._blobs_in(pre.tree)
                    times = (_since(session, one, oid) for one in files[oid])
                    is_link = any(_is_private_link(repo, p, path) and not head.file(p) for p in files[oid])
                    if is_new or is_link or (written and written < min(filter(None, times), default=0)):
                        yield oid, path

    def passwords(self, published: Published) -> Iterator[tuple[str, str]]:
        """Yield each blob with a password from a secret-like file, and that file.

        One from within the session may be made up, and one that the project had first is its default.
        """
        repo, objects, found = self._repo, self._repo.shared.objects, set[tuple[bytes, str, str, str]]()
        secret = list(filter(is_secret_name, self._private))
        for session, pre, at_start in self._starts:
            for content, path, written in _settings(repo, secret, at_start):
                if _is_before(written, pre.time) and (passwords := telling_passwords(content)):
                    trees = (_first_tree(session, written) or pre.tree, objects.tree_of(pre.head))
                    found.update((password, path, *trees) for password in passwords)

        @cache
        def holders(tree: str | None) -> dict[bytes, list[str]]:
            held: dict[bytes, list[str]] = {password: [] for password, *_ in found}
            for blob in self._contents(self._blobs_in(tree) if tree else self._files):
                for password in filter(blob.data.__contains__, held):
                    held[password].append(blob.oid)
            return held

        for password, path, first, head in sorted(found):
            if holders(None)[password] and not holders(first)[password] and not holders(head)[password]:
                for oid in holders(None)[password]:
                    if not all(password in b"\n".join(published.versions(one)) for one in self._files[oid]):
                        yield oid, path


def _is_before(written_ns: int, time: int) -> bool:
    return written_ns <= (time + 1) * 10**6


def _first_tree(session: StoredSession, written_ns: int) -> str | None:
    """Return the tree of the first earlier session that began after a file was written, if any."""
    earlier = sessions_before(session.repo, session.header.created) if written_ns else ()
    with contextlib.suppress(SnapError):  # damage elsewhere must not stop a push
        if later := list(takewhile(lambda one: _is_before(written_ns, one.header.created), earlier)):
            return stored_state(later[-1], later[-1].header.pre).tree
    return None


def _settings(
    repo: Repo, paths: Iterable[str], in_steps: list[tuple[str, str]]
) -> Iterator[tuple[bytes, str, int]]:
    """Yield the content, path and time of writing of these files on the disk, and of those that steps saw."""
    for path in paths:
        with contextlib.suppress(OSError, NotReadable):
            if file := read_file(full := f"{repo.root}/{path}", _SETTINGS_BYTES):
                yield file.data, path, written_ns(full)
    for oid, path in in_steps:
        with contextlib.suppress(SnapError):  # thinned
            yield step_content(repo, oid)[:_SETTINGS_BYTES], path, 0


def _is_private_link(repo: Repo, one: str, private: str) -> bool:
    """Return whether both name one file. Times cannot tell which name was first, so only the place does."""
    with contextlib.suppress(OSError):
        if one != private and (is_secret_name(private) or not re.match(_BUILT_SITE, private)):
            return os.path.samestat(*(os.lstat(f"{repo.root}/{path}") for path in (one, private)))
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
            return written if _is_before(written, record.stamp.time) else 0
    return written


def _pointer_on_disk(repo: Repo, path: str) -> str | None:
    """Return the blob that Git LFS would put in this file's place."""
    with contextlib.suppress(OSError, NotReadable):
        full, digest = f"{repo.root}/{path}", hashlib.sha256()
        for chunk in stream_file(full, size := os.lstat(full).st_size):
            digest.update(chunk)
        return repo.shared.objects.blob_id(_LFS_POINTER % (digest.hexdigest().encode(), size))
    return None


def _twins(
    repo: Repo, private: list[str], sizes: Mapping[str, int], in_lfs: set[int]
) -> Iterator[tuple[str, str, int]]:
    """Yield the blob, path and time of writing of each private file that equals one of these blobs."""
    wanted = {*sizes.values(), *in_lfs} - {0}
    for path in private:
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
