"""Finding test results and coverage in files that the session wrote."""

import os
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple, TypeVar

from gitsnap.errors import SnapError
from gitsnap.repo.repo import Repo
from gitsnap.sessions.evidence import counts_of
from gitsnap.sessions.result_files import OUTPUT_FOLDERS, fingerprint, result_paths
from gitsnap.store.records import Counts

_Found = TypeVar("_Found")
# Reports of one run, one for each class or module, are written within this long of each other.
_SAME_RUN_NS = 30 * 60 * 10**9


class ResultFile(NamedTuple):
    """A file that may hold test results. Records use its `name`, which is never an absolute path."""

    mtime_ns: int
    name: str
    path: str


class Results(NamedTuple):
    files: tuple[str, ...]
    written_ns: int
    counts: Counts


class Detection:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._unusable: set[ResultFile] = set()
        self.warnings: list[str] = []

    def _file(self, path: str) -> ResultFile | None:
        name = self._repo.relative(path) or os.path.basename(path)
        if os.path.isdir(path):
            self.warnings.append(f"test results {name}: it is a folder; name the files in it")
            return None
        try:
            return ResultFile(os.stat(path).st_mtime_ns, name, path)
        except OSError as error:
            self.warnings.append(f"test results {name}: {error.strerror}")
            return None

    def written_since(self, time_ms: int) -> list[ResultFile]:
        """Return the files that match `snap.testResults` and are that new, newest first."""
        root = self._repo.root
        files = (self._file(f"{root}/{p}") for p in result_paths(self._repo))
        return sorted((file for file in files if file and file.mtime_ns >= time_ms * 10**6), reverse=True)

    def with_new_bytes(self, files: list[ResultFile], old: Collection[str]) -> list[ResultFile]:
        """Drop the files that were only written again, as by a stash or a copy."""
        rewritten = {file for file in files if old and fingerprint(file.path) in old}
        if reports := [file.name for file in sorted(rewritten) if self._counts(file)]:
            more = f" and {len(reports) - 1} more" * (len(reports) > 1)
            self.warnings.append(
                f"test results {reports[0]}{more}: the same as before the session; not counted"
            )
        return [file for file in files if file not in rewritten]

    def named(self, paths: Sequence[str], started_ms: int) -> list[ResultFile]:
        files = {file for path in paths if (file := self._file(path))}
        old = sorted(file.name for file in files if file.mtime_ns < started_ms * 10**6)
        self.warnings += [f"test results {name}: written before the session began" for name in old]
        return sorted(files, reverse=True)

    def _parse(self, parser: Callable[[str], _Found | None], file: ResultFile) -> _Found | None:
        try:
            return parser(file.path)
        except SnapError as error:
            if file not in self._unusable:
                self._unusable.add(file)
                self.warnings.append(f"test results {file.name}: {error.message}")
            return None

    def _counts(self, file: ResultFile) -> Counts | None:
        from gitsnap.results.files import read_results  # loads the XML parsers

        return counts_of(self._repo.root, self._parse(read_results, file))

    def coverage(self, files: list[ResultFile]) -> float | None:
        from gitsnap.results.coverage import read_coverage  # loads the XML parsers

        found = (self._parse(read_coverage, file) for file in files if not file.name.endswith(".log"))
        return next((percent for percent in found if percent is not None), None)

    def all_of(self, files: list[ResultFile]) -> Results | None:
        parsed = {file: self._counts(file) for file in files}
        for file, counts in parsed.items():
            if counts is None and self.coverage([file]) is None and file not in self._unusable:
                self.warnings.append(f"test results {file.name}: no test run found in it")
        return _summed({file: counts for file, counts in parsed.items() if counts})

    def newest_of(self, files: list[ResultFile]) -> Results | None:
        """Return the newest run. The reports of all classes and modules make one."""
        for position, file in enumerate(files):
            if counts := self._counts(file):
                parsed, names = {file: counts}, {_subject(file)}
                for other in files[position + 1 :]:
                    found = self._counts(other) if other.name.endswith((".xml", ".json", ".trx")) else None
                    if found and _same_run(file, other) and _subject(other) not in names:
                        parsed[other] = found
                        names.add(_subject(other))
                    elif found and found.failed and not counts.failed:
                        self.warnings.append(
                            f"test results {other.name}: older, with {found.failed} failed; not counted"
                        )
                return _summed(parsed)
        return None


def _in_module(file: ResultFile) -> bool:
    return any(folder in OUTPUT_FOLDERS for folder in file.name.split("/")[:-1])


def _subject(file: ResultFile) -> str:
    """Return what a report is about. A newer one on the same subject replaces it."""
    if file.name.endswith(".trx"):  # each run of a project writes a file with a new name
        return os.path.dirname(file.name)
    return file.name if _in_module(file) else os.path.basename(file.name)


def _same_run(newest: ResultFile, other: ResultFile) -> bool:
    if _in_module(newest) and _in_module(other):
        return True
    per_class = all(os.path.basename(file.name).startswith("TEST-") for file in (newest, other))
    return per_class and abs(newest.mtime_ns - other.mtime_ns) < _SAME_RUN_NS


def _summed(parsed: dict[ResultFile, Counts]) -> Results | None:
    if not parsed:
        return None
    from gitsnap.model.testing import TestSummary  # loads datetime
    from gitsnap.results.tally import Tally  # loads datetime

    whole = Tally("+".join(sorted({run.type for run in parsed.values()})))
    for run in parsed.values():
        whole.add(TestSummary(**run._asdict()))
    counts = Counts(**vars(whole.summary()))
    return Results(tuple(sorted(file.name for file in parsed)), min(file.mtime_ns for file in parsed), counts)
