"""A span as one line of moments: where each turn or iteration began and ended, and where tests ran."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from gitsnap.compare.definitions import may_define_tests
from gitsnap.compare.owners import owners_by_path
from gitsnap.compare.runs import Run, run_before, run_earlier_in
from gitsnap.compare.spans import Span
from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK, Entry
from gitsnap.git.raw_pairs import differences_of
from gitsnap.git.trees import Difference, differences
from gitsnap.sessions.states import whole_tree
from gitsnap.store.catalog import Catalog
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import OperationPart, SnapshotPart, StepLog
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_logs

_LARGEST_READ = 1 << 20


class Moment(NamedTuple):
    """The files at one moment. `at` names what led to it: a round's selector, or else a snapshot.

    At most one of these happened there: a `run` of the tests, or an agent's claim that they pass.
    """

    tree: str
    at: str
    run: Run | None = None
    claims_a_pass: bool = False
    snapshot: tuple[StoredSession, str] | None = None  # at the end of a round


class TurnAt(NamedTuple):
    session: StoredSession
    record: StoredRecord
    at: str


class Trail:
    """A span's `moments`, oldest first. A round is a turn, or in a loop an iteration.

    `iterations` are the sessions beneath it by selector, and `turns` are theirs and its own.
    """

    def __init__(self, span: Span, catalog: Catalog, children: list[StoredSession]) -> None:
        self.span = span
        self.turns: list[TurnAt] = []
        self.iterations: dict[str, StoredSession] = {}
        self._texts: dict[str, str] = {}
        later = (h.created for h in catalog.headers.values() if h.parent == span.session.uid)
        self._next_iteration = min((time for time in later if time >= span.new.time), default=float("inf"))
        moments = self._of_loop(children) if children else self._of_session(span.session, None)
        self.runs = [moment.run for moment in moments if moment.run]
        within = run_earlier_in(span.session, catalog, self.runs[0]) if self.runs and not span.whole else None
        self.earlier = (within or run_before(span.session, catalog)) if self.runs else None
        # The last run of the session before is a baseline, if nothing has changed since.
        baseline = (
            self.earlier
            if span.whole and self.earlier and self._tested_files(self.earlier) == span.old.tree
            else None
        )
        last = moments[-1].at if moments else ""
        still_open = span.new.id is None and last in self._open_rounds()
        end = Moment(span.new.tree, last if still_open else self._name(span.new.id))
        self.moments = [Moment(span.old.tree, "pre", baseline), *moments, end]

    def _name(self, snapshot: str | None) -> str:
        return "post" if snapshot and snapshot == self.span.session.header.post else (snapshot or "last")[-6:]

    def _files(self, session: StoredSession, snapshot: StoredRecord) -> str:
        """Return a snapshot's tree, with the files of inner repositories if the span's ends hold those."""
        return (
            whole_tree(session, snapshot.id)
            if self.span.old.inner or self.span.new.inner
            else _tree(snapshot)
        )

    def _tested_files(self, run: Run) -> str:
        has_inner = self.span.old.inner or self.span.new.inner
        tested = run.session.get("log", run.result.snapshot) if has_inner else None
        is_its_snapshot = tested and _tree(tested) == run.result.tree
        return whole_tree(run.session, run.result.snapshot) if is_its_snapshot else run.result.tree

    def _is_by(self, run: Run, end: StoredRecord | None) -> bool:
        """Return whether a run came before a turn's end, or tested the very files that it left."""
        if end is None or run.record.stamp.seq < end.stamp.seq:
            return True
        return self._tested_files(run) == self._files(run.session, end)

    def _open_rounds(self) -> list[str]:
        turns = [turn.at for turn in self.turns if turn.record.part(OperationPart).after is None]
        return turns + [at for at, child in self.iterations.items() if child.header.post is None]

    def _is_inside(self, record: StoredRecord) -> bool:
        span = self.span
        tests_the_end = record.kind == "test" and record.snapshot_id() == span.new.id
        return span.whole or tests_the_end or span.old.time <= record.stamp.time <= span.new.time

    def _tests_the_last_iteration(self, run: Run) -> bool:
        """Return whether the loop itself ran the tests on the span's last files, before it went on."""
        span = self.span
        return (
            run.session is span.session
            and span.session.header.is_run
            and span.new.time <= run.record.stamp.time < self._next_iteration
            and (tested := run.session.get("log", run.result.snapshot)) is not None
            and self._files(run.session, tested) == span.new.tree
        )

    def _of_session(self, session: StoredSession, iteration: str | None) -> list[Moment]:
        header = session.header
        records = session.whole_log[0] if header.test or header.operation else []
        snapshots = {record.id: record for record in records if record.kind in SNAPSHOT_KINDS}
        placed: list[tuple[float, Moment]] = []
        runs = [Run(session, record) for record in records if record.kind == "test"]
        runs = [run for run in runs if self._is_inside(run.record) or self._tests_the_last_iteration(run)]
        turns = [record for record in records if record.kind == "turn"]
        owners: dict[Run, str] = {}
        for position, turn in enumerate(turns, 1):
            operation, start = turn.part(OperationPart), turn.stamp.seq
            before, after = snapshots.get(operation.before), snapshots.get(operation.after or "")
            at = iteration or f"@{operation.number or position}"
            limit = turns[position].stamp.seq if position < len(turns) else float("inf")
            own = [run for run in runs if start < run.record.stamp.seq < limit and self._is_by(run, after)]
            owners.update(dict.fromkeys(own, at))  # also of a turn that began before the span
            if not before or not self._is_inside(turn):
                continue
            self.turns.append(TurnAt(session, turn, at))
            placed.append((start, Moment(self._files(session, before), iteration or self._name(before.id))))
            end = max(start, after.stamp.seq if after else 0, *(run.record.stamp.seq for run in own))
            placed.append(
                (end + 0.5, Moment(self._files(session, after), at, snapshot=(session, after.id)))
                if after
                else (start + 0.5, Moment(self._files(session, before), at))
            )
            if after and operation.claimed_at and self._is_inside(after):
                placed.append(
                    (operation.claimed_at + 0.25, Moment(self._files(session, after), at, claims_a_pass=True))
                )
        for run in runs:
            at = iteration or owners.get(run) or self._name(run.result.snapshot)
            placed.append((run.record.stamp.seq, Moment(self._tested_files(run), at, run)))
        return [moment for _, moment in sorted(placed, key=lambda pair: pair[0])]

    def _of_loop(self, children: list[StoredSession]) -> list[Moment]:
        own = [moment for moment in self._of_session(self.span.session, None) if moment.run]
        moments: list[Moment] = []

        def take_own_runs(until: float) -> None:
            while own and own[0].run and own[0].run.record.stamp.time < until:
                moment = own.pop(0)
                # A loop whose iterations are an agent's sessions runs the tests after each has ended.
                tests_the_last = moments and moments[-1].tree == moment.tree
                moments.append(moment._replace(at=moments[-1].at) if tests_the_last else moment)

        for position, child in enumerate(children, 1):
            try:
                first, last = child.snapshot(child.header.pre), child.snapshot(child.header.final)
            except SnapError:
                continue
            at = f"@{child.header.iteration or position}"
            self.iterations[at] = child
            take_own_runs(first.stamp.time)
            if self._is_inside(first):
                moments.append(Moment(self._files(child, first), f"{child.name}/pre"))
            moments += self._of_session(child, at)
            moments.append(
                Moment(self._files(child, last), at, snapshot=(child, last.id))
                if self._is_inside(last)
                else Moment(self.span.new.tree, at)
            )
        take_own_runs(float("inf"))
        return moments

    @cached_property
    def rounds(self) -> dict[str, range]:
        """The positions of each round's moments, by selector."""
        found: dict[str, range] = {}
        for position, moment in enumerate(self.moments):
            if moment.at.startswith("@") and "/" not in moment.at:
                found[moment.at] = range(found.get(moment.at, range(position, 0)).start, position + 1)
        return found

    @cached_property
    def arrivals(self) -> list[list[Difference]]:
        """What changed on the way to each moment."""
        trees = [moment.tree for moment in self.moments]
        pairs = list(zip([trees[0], *trees], trees, strict=False))
        found = differences_of(self.span.objects.git, pairs)
        return [_outside_submodules(found.get(pair, [])) for pair in pairs]

    @cached_property
    def whole_change(self) -> list[Difference]:
        """What differs between the first moment and the last, found without the cost of `arrivals`."""
        ends = self.moments[0].tree, self.moments[-1].tree
        return differences_of(self.span.objects.git, [ends]).get(ends, [])

    @cached_property
    def step_logs(self) -> dict[str, StepLog]:
        """The steps of each turn, by its record's id."""
        logs: dict[str, StepLog] = {}
        for session, turns in groupby(self.turns, key=lambda turn: turn.session):
            logs |= step_logs(session, [turn.record.id for turn in turns])
        return logs

    @cached_property
    def first_sources(self) -> dict[str, Entry | None]:
        """The files at the start that may define tests."""
        objects = self.span.objects
        files = differences(objects.git, objects.empty_tree, self.moments[0].tree)
        return {file.path: file.new for file in files if may_define_tests(file.path)}

    def owners(self, at: str) -> dict[str, set[str]]:
        """Return who changed each file of a turn. In a loop, it does not say."""
        turn = self._turn_at.get(at)
        if turn is None or at not in self.rounds:
            return {}
        start, end = self.rounds[at].start - 1, self.rounds[at][-1]
        log = self.step_logs[turn.record.id]
        return owners_by_path(*turn[:2], log, lambda: (change.path for change in self.changes(start, end)))

    @cached_property
    def _turn_at(self) -> dict[str, TurnAt]:
        return {} if self.iterations else {turn.at: turn for turn in self.turns}

    def changes(self, start: int, end: int) -> list[Difference]:
        """Return what differs between two moments."""
        net: dict[str, Difference] = {}
        for arrival in self.arrivals[start + 1 : end + 1]:
            for change in arrival:
                net[change.path] = net.get(change.path, change)._replace(new=change.new)
        return [change for change in net.values() if change.old != change.new]

    def runs_by_position(self) -> Iterator[tuple[int, Run]]:
        return ((position, moment.run) for position, moment in enumerate(self.moments) if moment.run)

    def text(self, entry: Entry | None) -> str:
        """Return a file's content, or nothing if it is missing or huge."""
        if entry is None or entry.mode == GITLINK:
            return ""
        if entry.oid not in self._texts:
            found = next(self.span.objects.reader.read([entry.oid], _LARGEST_READ))
            self._texts[entry.oid] = found.data.decode(errors="replace") if found else ""
        return self._texts[entry.oid]


def _outside_submodules(changes: list[Difference]) -> list[Difference]:
    """Drop the files of a submodule whose content only one side holds."""
    links = tuple(f"{c.path}/" for c in changes if any(e and e.mode == GITLINK for e in (c.old, c.new)))
    return [change for change in changes if not change.path.startswith(links)]


def _tree(snapshot: StoredRecord) -> str:
    return snapshot.part(SnapshotPart).tree
