"""What `log` is asked, and git's search for it, which starts before the records are read."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.churn import Counted, Pair, changed_lines, counting_lines
from gitsnap.git.process import Git
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo


class LogQuery(NamedTuple):
    """What to show. `search` is as for `git log -S`, and `paths` are git's pathspecs, seen from `folder`."""

    steps: bool = False
    patches: bool = False
    search: str | None = None
    paths: Sequence[str] = ()
    folder: str | None = None

    @property
    def filters(self) -> list[str]:
        return [*([f"-S{self.search}"] if self.search else []), *(["--", *self.paths] if self.paths else [])]

    def placed(self, git: Git) -> Git:
        return git.within(self.folder) if self.folder else git


class LogSearch(NamedTuple):
    """A query, with the last log's `cache`. Git is filtering the `begun` pairs, into `counts`."""

    query: LogQuery
    cache: Cache
    begun: set[Pair]
    counts: Iterator[Counted]

    def matches(self, git: Git, pairs: Iterable[Pair]) -> list[Counted]:
        """Return the files of these pairs that the filters match. Ask only once."""
        wanted = dict.fromkeys(pairs)
        # The last log may have been of another session, which is not worth waiting for.
        begun = self.begun if 2 * len(self.begun.intersection(wanted)) > len(self.begun) else set()
        rest = [pair for pair in wanted if pair not in begun]
        found = changed_lines(self.query.placed(git), rest, self.query.filters)
        return found + [counted for counted in (self.counts if begun else ()) if counted[0] in wanted]


@contextlib.contextmanager
def log_search(repo: Repo, query: LogQuery) -> Iterator[LogSearch]:
    """Have git filter the last log's rows now: most are likely to be this one's too."""
    if query.search == "" or any("\0" in word for word in query.filters):
        raise SnapError("bad-usage", "-S and paths need some text, without NUL", "try: git snap log -S retry")
    cache = Cache(repo.state(state_files.LOG_CACHE))
    pairs = cache.old.get("pairs", ()) if query.filters else ()
    with counting_lines(query.placed(repo.shared.git), pairs, query.filters) as counts:
        yield LogSearch(query, cache, set(pairs), counts)
