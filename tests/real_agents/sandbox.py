"""Bubblewrap with only loopback and no environment. Folders have the same paths inside as outside."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import gitsnap
from tests.support import Result

_DOORMAN = Path(__file__).with_name("doorman.py")
_PYTHON = (sys.base_prefix, sys.prefix, Path(gitsnap.__file__).parent, _DOORMAN)


class Sandbox:
    """Only `scratch` can be written. `listener` accepts what programs inside send to its port."""

    def __init__(self, scratch, tools, programs, path):
        etc = scratch / "etc"
        etc.mkdir(exist_ok=True)
        (etc / "passwd").write_text(f"tester:x:1000:1000::{scratch}/home:/bin/bash\n")
        (etc / "group").write_text("tester:x:1000:\n")
        (etc / "hosts").write_text("127.0.0.1 localhost sandbox\n")
        (etc / "profile").write_text(f"export PATH={path}\n")
        command = [tools / "bin/bwrap", "--unshare-all", "--unshare-net", "--clearenv", "--die-with-parent"]
        command += ["--new-session", "--hostname", "sandbox", "--uid", "1000", "--gid", "1000"]
        command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"]
        for folder in ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives"):
            command += ["--ro-bind-try", folder, folder]
        command += ["--tmpfs", "/usr/local"]  # where this machine's own agents would be
        for shown in (*_PYTHON, tools, programs):
            command += ["--ro-bind", shown, shown] if str(shown) != "/usr" else []
        for file in etc.iterdir():
            command += ["--ro-bind", file, f"/etc/{file.name}"]
        command += ["--ro-bind", tools / "ssl/cacert.pem", "/etc/ssl/certs/ca-certificates.crt"]
        command += ["--bind", scratch, scratch, "--chdir", scratch, sys.executable, "-I", _DOORMAN]
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(command, stdin=theirs, env={})
        descriptors = socket.recv_fds(self._channel, 1, 1)[1]
        assert descriptors, "bubblewrap could not start"
        self.listener = socket.socket(fileno=descriptors[0])
        self._answers, self._lock = self._channel.makefile(), threading.Lock()

    def run(self, command, cwd, env, timeout):
        order = {"command": [*map(os.fspath, command)], "cwd": str(cwd), "env": env, "timeout": timeout}
        with self._lock:
            self._channel.sendall(json.dumps(order).encode() + b"\n")
            return Result(*json.loads(self._answers.readline()))

    def close(self):
        """End it, and with it all that still runs inside."""
        if self._answers.closed:
            return
        self._channel.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._answers.close()
        self._channel.close()
