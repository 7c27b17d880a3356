"""The first process in the sandbox. It hands out a socket on its loopback, then runs what it is told to."""

import json
import socket
import subprocess
import sys
import tempfile


def run(command, **options):
    # Files, because a server that the command leaves behind would keep a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, **options)
        except (OSError, subprocess.TimeoutExpired) as error:
            code = -1
            err.write(str(error).encode())
        out.seek(0)
        err.seek(0)
        return code, out.read().decode(errors="replace"), err.read().decode(errors="replace")


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("the sandbox has more than loopback")
    channel = socket.socket(fileno=0)
    listener = socket.create_server(("127.0.0.1", 0))
    socket.send_fds(channel, [b"."], [listener.fileno()])
    for order in channel.makefile():
        channel.sendall(json.dumps(run(**json.loads(order))).encode() + b"\n")
