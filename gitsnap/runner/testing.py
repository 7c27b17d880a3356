"""`git snap test`: run the tests, and record the result against the tree as it was when they began."""

import contextlib
import shlex
import time
from typing import IO

from gitsnap.capture.scanner import Scanner
from gitsnap.git.trees import differences
from gitsnap.repo.caller import Caller
from gitsnap.results.logs import LogReader
from gitsnap.sessions.evidence import OUTPUT_TAIL, add_test_run, counts_of, described
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.sessions.tested_tree import Watched, tied_to_tree
from gitsnap.sessions.variables import repeats_one_suite
from gitsnap.store.names import now_ms
from gitsnap.store.records import SnapshotPart, TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import writing
from gitsnap.system.child import Child

_LONGEST_HELD_LINE = 1 << 16


class _Tee:
    """Copies output on at once, and feeds the parser whole lines so that the two streams do not mix."""

    def __init__(self, stdout: IO[bytes] | None, stderr: IO[bytes] | None, script: str) -> None:
        self.reader = LogReader(one_suite=repeats_one_suite(script))
        self._sinks = {1: stdout, 2: stderr}
        self.held = {1: b"", 2: b""}
        self.tail = b""

    def __call__(self, stream: int, chunk: bytes) -> None:
        if sink := self._sinks[stream]:
            with contextlib.suppress(BrokenPipeError):  # `| head` must not cost the result
                sink.write(chunk)
                sink.flush()
        self.tail = (self.tail + chunk)[-OUTPUT_TAIL:]
        data = self.held[stream] + chunk
        end = data.rfind(b"\n") + 1
        end = end if len(data) - end < _LONGEST_HELD_LINE else len(data)
        self.reader.feed(data[:end])
        self.held[stream] = data[end:]


def run_tests(
    session: StoredSession,
    scanner: Scanner,
    caller: Caller,
    command: list[str],
    stdout: IO[bytes] | None,
    stderr: IO[bytes] | None,
) -> tuple[StoredSession, StoredRecord]:
    repo = session.repo
    taken = checkpoint(session, scanner)
    tree = taken.session.snapshot(taken.id).part(SnapshotPart).tree
    started_at, script = now_ms(), shlex.join(command)
    tee, child, started = _Tee(stdout, stderr, script), Child(), time.monotonic()
    with child.taking_signals():
        child.start(command, caller.folder, env=repo.environment.variables, piped=True)
        repo.shared.close()  # Ctrl-C would reach an idle git of ours too
        repo.private.close()
        code = child.pump(tee)
        duration = int((time.monotonic() - started) * 1000)
        tee.reader.feed(b"\n".join(tee.held.values()))
        counts = counts_of(repo.root, tee.reader.finish())
        # `pytest | tee log` exits 0 whatever happened, so the counts have a say too.
        success = code == 0 and (not counts or counts.clean)
        run = TestRunPart(
            taken.id, tree, "command", success, exit_code=code, duration_ms=duration, counts=counts
        )
        run = described(repo, run, script, caller.folder, tee.tail.decode(errors="replace"))
        with scanner.temporary_capture() as (objects, after):
            changed = [change.path for change in differences(objects.git, tree, after.tree)]
        run = tied_to_tree(repo, run, script, caller.folder, Watched(started_at, changed))
        with writing(session) as write:
            record_id = add_test_run(write, run._replace(command=tuple(command)), command)
    return write.session, next(write.session.shelves["log"].read([record_id]))
