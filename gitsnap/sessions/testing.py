"""`git snap test`: run the tests, and record the result against the tree as it was when they began."""

from __future__ import annotations

import contextlib
import time
from typing import IO

from gitsnap.results.logs import LogReader
from gitsnap.sessions.child import Child
from gitsnap.sessions.evidence import add_test_run, counts_of
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.store.records import Snapshot, TestRun
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.write import writing

_LONGEST_HELD_LINE = 1 << 16


class _Tee:
    """Copies output on at once, and feeds the parser whole lines so that the two streams do not mix."""

    def __init__(self, stdout: IO[bytes] | None, stderr: IO[bytes] | None) -> None:
        self.reader = LogReader()
        self._sinks = {1: stdout, 2: stderr}
        self.held = {1: b"", 2: b""}

    def __call__(self, stream: int, chunk: bytes) -> None:
        if sink := self._sinks[stream]:
            with contextlib.suppress(BrokenPipeError):  # `| head` must not cost the result
                sink.write(chunk)
                sink.flush()
        data = self.held[stream] + chunk
        end = data.rfind(b"\n") + 1
        end = end if len(data) - end < _LONGEST_HELD_LINE else len(data)
        self.reader.feed(data[:end])
        self.held[stream] = data[end:]


def run_tests(
    session: StoredSession, command: list[str], stdout: IO[bytes] | None, stderr: IO[bytes] | None
) -> tuple[StoredSession, Stored]:
    workspace = session.workspace
    taken = checkpoint(session)
    tree = taken.session.snapshot(taken.id).part(Snapshot).tree
    tee, child, started = _Tee(stdout, stderr), Child(), time.monotonic()
    with child.taking_signals():
        child.start(command, workspace.place.folder, piped=True)
        workspace.shared.close()  # Ctrl-C would reach an idle git of ours too
        workspace.private.close()
        code = child.pump(tee)
        duration = int((time.monotonic() - started) * 1000)
        tee.reader.feed(b"\n".join(tee.held.values()))
        counts = counts_of(workspace.root, tee.reader.finish())
        # `pytest | tee log` exits 0 whatever happened, so the counts have a say too.
        success = code == 0 and not (counts and counts.failed)
        run = TestRun(taken.id, tree, "command", success, exit_code=code, duration_ms=duration, counts=counts)
        with writing(session) as write:
            record_id = add_test_run(write, run._replace(command=tuple(command)), command)
    return write.session, next(write.session.shelves["log"].read([record_id]))
