"""The files of an inner repository whose filter is not run. They are recorded byte for byte."""

import os
import shlex

from gitsnap.capture.finishing import FinishedScan
from gitsnap.git.rules import filters_of
from gitsnap.git.status import also_hidden, index_rows
from gitsnap.repo.inner import InnerRepo
from gitsnap.repo.state import StateFile
from gitsnap.repo.state_files import WORK_TREE


def with_unfiltered(repo: InnerRepo, scan: FinishedScan) -> tuple[FinishedScan, tuple[str, ...]]:
    """Return those files, and a scan that has them read, since git's version of them is not their content."""
    withheld = repo.settings.withheld_filters
    if repo.in_repository and not withheld:
        return scan, ()
    rows = index_rows(repo.git)
    filters = filters_of(repo.git, [*rows, *scan.status.conflicts, *scan.status.untracked])
    # A folder that has lost its `.git` has lost its filters with it.
    paths = sorted(path for path, name in filters.items() if name in withheld or not repo.in_repository)
    if paths and withheld:
        _tell_once(repo, sorted({filters[path] for path in paths}), remember=scan.locked)
    facts = also_hidden(scan.facts, (rows[path] for path in paths if path in rows))
    return scan._replace(facts=facts), tuple(paths)


def _tell_once(repo: InnerRepo, names: list[str], *, remember: bool) -> None:
    place = shlex.quote(os.path.realpath(repo.git_dir).removesuffix("/.git"))
    warning = (
        f"{repo.prefix} is recorded byte for byte, without its own filter {', '.join(names)};"
        f" to run it: git config --global --add snap.trust {place}"
    )
    told = StateFile(repo.state_folder(WORK_TREE), "told")
    if told.text() != warning:
        repo.outermost.warn(warning)
        if remember:
            told.write(warning)
