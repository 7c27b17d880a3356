"""The rows of `log` on the page: their diffs, their commands, and where each flag leads."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.model.changes import FileChange
from gitsnap.model.log import LogRow
from gitsnap.model.review import Review
from gitsnap.model.verdict import Flag
from gitsnap.render.html.diffs import Diff, ShownDiff, as_in_patch, shown_diffs, split_patch


class ShownRow(NamedTuple):
    """A row with its diff. `commands` are (label, command)."""

    anchor: str
    row: LogRow
    diff: ShownDiff
    commands: list[tuple[str, str]]
    broke_tests: bool


class LinkedFlag(NamedTuple):
    """A flag with the anchors of its row, its file and its hunk, where the page has them."""

    flag: Flag
    row: str = ""
    file: str = ""
    hunk: str = ""


def _selector(row: LogRow) -> str:
    return shlex.quote(f"{row.session}/{row.ref if row.ref.startswith('@') else row.id}")


def _diff(row: LogRow, anchor: str) -> Diff:
    patches, changes = split_patch(row.patch or ""), []
    for path, insertions, deletions in row.changes:
        status, old_path, *_ = patches.get(as_in_patch(path)) or ("modified", None)
        changes.append(
            FileChange(
                path=path, status=status, old_path=old_path, insertions=insertions, deletions=deletions
            )
        )
    # A checkpoint's selector means a state, not a change.
    command = (
        f"git diff {' '.join(row.trees)}" if row.kind == "checkpoint" else f"git snap diff {_selector(row)}"
    )
    return Diff(anchor, command, changes, patches)


def _commands(row: LogRow, *, here: bool) -> list[tuple[str, str]]:
    selector = _selector(row)
    if row.kind == "checkpoint":
        return [("Go back to this checkpoint", f"git snap rewind {selector}")] * here
    can_undo = here and bool(row.files) and not row.undone
    return [
        *[("Take back this alone", f"git snap undo {selector}")] * can_undo,
        *[("Go back to before it", f"git snap rewind {selector}")] * here,
        *[("Show its patch", f"git snap diff {selector}")] * bool(row.files),
    ]


def shown_rows(review: Review) -> list[ShownRow]:
    anchors = [
        f"at-{row.ref[1:]}" if re.fullmatch(r"@\d+", row.ref) else f"row-{number}"
        for number, row in enumerate(review.rows, 1)
    ]
    diffs = shown_diffs([_diff(row, anchor) for row, anchor in zip(review.rows, anchors, strict=True)])
    return [
        ShownRow(anchor, row, diff, _commands(row, here=review.here), bool(row.broke_in))
        for anchor, row, diff in zip(anchors, review.rows, diffs, strict=True)
    ]


def _linked(flag: Flag, row: str, diff: ShownDiff) -> LinkedFlag:
    """Lead to the first hunk of the flag's files that names one of its tests, or else to their first."""
    names = {re.split(r"::| > |\.(?=\w+$)", test.partition("[")[0])[-1] for test in flag.tests}
    files = [file for file in diff.files if {file.change.path, file.change.old_path} & set(flag.paths)]
    hunks = [
        (file, number, hunk) for file in files or diff.files for number, hunk in enumerate(file.hunks, 1)
    ]
    word = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
    ranked = [
        *(one for one in hunks if names and any(word.search(line.html.striptags()) for line in one[2].lines)),
        *(one for one in hunks if names and word.search(one[2].header)),
        *(hunks if files else ()),
    ]
    if ranked:
        file, number, _ = ranked[0]
        return LinkedFlag(flag, row, file.anchor, f"{file.anchor}-{number}")
    return LinkedFlag(flag, row, *[files[0].anchor] * 2) if files else LinkedFlag(flag, row)


def linked_flags(flags: Sequence[Flag], rows: Sequence[ShownRow], whole: ShownDiff) -> list[LinkedFlag]:
    """Link each flag to its row's diff. One that was raised outside every row leads to the whole diff."""
    by_ref = {key: shown for shown in rows for key in (shown.row.id[-6:], shown.row.ref)}
    # The report knows no checkpoints, so it places their flags at the next test run, or at the end.
    marks = [(own, shown) for shown in rows if shown.row.kind == "checkpoint" for own in shown.row.flags]
    by_subject = {(own.code, name): shown for own, shown in marks for name in own.tests or own.paths}

    def row_of(flag: Flag) -> ShownRow | None:
        alike = (by_subject.get((flag.code, name)) for name in flag.tests or flag.paths)
        at = flag.at.partition(".")[0]
        return by_ref.get(at) if at.startswith("@") else next(filter(None, alike), by_ref.get(at))

    found = [(flag, row_of(flag)) for flag in flags]
    return [_linked(flag, row.anchor, row.diff) if row else _linked(flag, "", whole) for flag, row in found]
