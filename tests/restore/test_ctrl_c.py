"""What a restore says when Ctrl-C ends it."""

import shlex
import signal

import pytest

from gitsnap.restore.replacing import _aside_name

# Runs the command line, and presses Ctrl-C at the first audit event of that name with that argument.
_PRESSING = """
import signal, sys

def press(event, arguments, pending=[{when!r}]):
    if any(event == name and argument in arguments for name, argument in pending):
        pending.clear()
        signal.raise_signal({number})

sys.addaudithook(press)
sys.argv[1:] = {args!r}
from gitsnap.__main__ import main
main()
"""


def interrupted(repo, when, *args, number=signal.SIGINT):
    result = repo.python(_PRESSING.format(when=when, args=list(args), number=int(number)))
    assert result.code == (130 if number == signal.SIGINT else -number), result.err
    return result.err


@pytest.mark.slow
@pytest.mark.parametrize("args", [("rewind", "pre"), ("rewind", "pre", "--diff"), ("undo",)])
def test_it_says_whether_files_changed_and_how_to_go_back(repo, session, args):
    repo.turn("S", "echo edited >a; echo edited >b")
    before = repo.files()
    said = interrupted(repo, ("import", "gitsnap.restore.apply"), *args, "-y")
    assert "no file was changed" in said and repo.files() == before
    said = interrupted(repo, ("os.remove", _aside_name("b")), *args, "-y")
    assert "some or all of the files" in said and repo.files() != before
    repo.snap(*shlex.split(said.partition("git snap ")[2]), "-y")
    assert repo.files() == before


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("name", ["a", "new"])
def test_the_file_at_hand_is_finished_first(repo, session, name, number):
    repo.sh("echo edited >a; echo edited >b; echo 1 >new")
    interrupted(repo, ("os.remove", _aside_name(name)), "rewind", "pre", "-y", number=number)
    assert repo.git("status", "--porcelain") == (" M b" if name == "a" else " M a\n M b")


@pytest.mark.parametrize("module", ["gitsnap.system", "gitsnap.watcher", "gc", "click"])
def test_there_is_no_traceback_while_the_program_loads(repo, module):
    assert interrupted(repo, ("import", module), "undo") == ""
