"""One real agent in a sandbox, with a repository, a scratch home and the scripted model."""

import itertools
import json
import os
import shlex
import sysconfig
import time
from pathlib import Path

from tests.real_agents.model import Model
from tests.real_agents.sandbox import Sandbox

_PATIENCE = 120


def wait_until(condition, explain=str):
    """Return the condition's first true value."""
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting\n{explain()}"
        time.sleep(0.2)
    return value


class Rig:
    """`tools` is the agent's driver, which makes the model's steps."""

    def __init__(self, driver, repo, cache, name):
        self.repo, self.home = repo, Path.home()
        self._terminal = 0
        programs = cache / name
        folders = [sysconfig.get_path("scripts"), programs / "node_modules/.bin", programs / "bin"]
        path = os.pathsep.join(map(str, [*folders, cache / "tools/bin", "/usr/bin", "/bin"]))
        self._sandbox = Sandbox(self.home.parent, cache / "tools", programs, path)
        self.model = Model(self._sandbox.listener)
        self._driver, self._path = driver, path
        self.move(repo, self.home)

    def move(self, repo, home):
        """Work in this repository and under this home from now on."""
        self.repo, self.home = repo, home
        self.tools = self._driver(repo.path, self.model.url)
        self.env = {
            "HOME": str(self.home),
            "PATH": self._path,
            "TMPDIR": "/var/tmp",  # Codex distrusts a home inside the temporary folder
            "USER": "tester",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "DO_NOT_TRACK": "1",
            **self.tools.variables(),
        }
        for file, content in self.tools.settings().items():
            (self.home / file).parent.mkdir(parents=True, exist_ok=True)
            (self.home / file).write_text(content if isinstance(content, str) else json.dumps(content))

    def crash(self):
        """End the agent at once, with no word to its hooks."""
        self._sandbox.close()

    def close(self):
        self.model.shutdown()
        self.model.server_close()
        self._sandbox.close()

    def run(self, *command):
        """Run a command in the sandbox, in the repository. It must succeed."""
        result = self._sandbox.run(command, self.repo.path, self.env, 2 * _PATIENCE)
        assert result.code == 0, f"{command}: exit {result.code}\n{result.out}{result.err}"
        return result

    def install(self, *options):
        self.run("git", "snap", "install", self.tools.agent, "--hooks", *options)

    def ask(self, prompt, *steps, resume=False, command=None):
        """One headless run, in which the model must get through all the steps."""
        self.model.script(prompt, *steps)
        result = self.run(*(command or self.tools.headless(prompt, resume)))
        assert self.model.requests and not self.model.scripts[prompt], result.out + result.err
        if self.tools.tells_of_its_end:
            self.wait_for_posts()
        return result

    def turns(self):
        """The turns of the latest session, oldest first."""
        return self.repo.snaps.session().records(kind="turn")[::-1]

    def test_runs(self):
        return self.repo.snaps.session().records(kind="test")[::-1]

    def wait_for_posts(self):
        """A post is finished in the background, after the agent has left."""
        wait_until(self._all_are_posted, self.repo.snaps.sessions)

    def _all_are_posted(self):
        return not any(session.agent and session.state == "open" for session in self.repo.snaps.sessions())

    def open_terminal(self, *command, ready):
        """Start a command in a new terminal, which is the one meant from now on."""
        self._terminal += 1
        (self.home / ".tmux.conf").write_text("set -g remain-on-exit on\n")  # so that it can always be read
        self.run(
            "tmux",
            "new-session",
            "-d",
            "-s",
            f"t{self._terminal}",
            "-x",
            "160",
            "-y",
            "50",
            shlex.join(command),
        )
        self.wait_for(ready)

    def quit(self):
        self.type("/exit", until=self._all_are_posted)

    def screen(self):
        return self.run("tmux", "capture-pane", "-p", "-t", f"t{self._terminal}").out

    def wait_for(self, text):
        wait_until(lambda: text in self.screen(), self.screen)

    def press(self, *keys):
        self.run("tmux", "send-keys", "-t", f"t{self._terminal}", *keys)

    def type(self, line, until=None):
        """Type a line and enter it, until that has its effect: by default, that the model is asked it."""
        earlier, steps = self.screen(), len(self.model.scripts.get(line, ()))
        self._press_until(("C-u", line), lambda: line in (shown := self.screen()) and shown != earlier)
        time.sleep(0.7)  # or Enter is taken for part of a paste
        self._press_until(("Enter",), until or (lambda: len(self.model.scripts[line]) < steps))

    def _press_until(self, keys, condition):
        """Press keys every five seconds, since a program drops them while it starts or redraws."""
        checks = itertools.count()

        def press_and_check():
            for key in keys if next(checks) % 25 == 0 else ():
                self.press(key)
            return condition()

        wait_until(press_and_check, self.screen)
