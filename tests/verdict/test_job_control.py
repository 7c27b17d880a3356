"""Ctrl-Z under `git snap run`, with a real shell on a real terminal."""

import os
import pty
import shlex
import signal

from tests.sessions.test_loop import wait_for


def test_ctrl_z_gives_the_shell_its_terminal_and_fg_gives_it_back(repo):
    command = "echo >../started; read answer; echo $answer >new"
    # With -m the shell goes on when its job stops, as it would to a prompt.
    script = f"git-snap run -s R -- sh -c {shlex.quote(command)}; echo $? >../stopped; read go; fg"
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(repo.path)
        os.execvp("sh", ["sh", "-mc", script])
    try:
        wait_for(lambda: repo.exists("../started"))
        os.write(terminal, b"\x1a")
        wait_for(lambda: repo.exists("../stopped") and repo.read("../stopped"))
        assert int(repo.read("../stopped")) == 128 + signal.SIGTSTP
        assert os.tcgetpgrp(terminal) == pid and repo.snaps.session("R").report().open
        os.write(terminal, b"go\ntyped\n")
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 0
    finally:
        os.close(terminal)
    assert repo.git("show", "snapshots/R/post:new") == "typed"
