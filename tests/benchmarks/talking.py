"""What keeping a 50 MB transcript costs: `python -m tests.benchmarks.talking [LAST TURNS]`."""

import fcntl
import json
import os
import random
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
import zlib
from pathlib import Path

TURN_BYTES, ALL_TURNS = 250_000, 200
PROGRAM = Path(sysconfig.get_path("scripts"), "git-snap")


def measured(command, folder, feed=b""):
    """Return a command's wall and CPU time in ms, and its peak memory in MB."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.stdin.write(feed)
    process.stdin.close()
    assert b"git snap" not in (printed := process.stdout.read()), printed
    usage = os.wait4(process.pid, 0)[2]
    return (
        (time.perf_counter() - began) * 1e3,
        (usage.ru_utime + usage.ru_stime) * 1e3,
        usage.ru_maxrss / 1024,
    )


def hook(folder, name, transcript, **fields):
    payload = {"hook_event_name": name, "session_id": transcript.stem, "transcript_path": str(transcript)}
    return measured([PROGRAM, "hook", "claude"], folder, json.dumps({**payload, **fields}).encode())


def wait_until_stored(folder):
    with open(folder / ".git/gitsnap/worktree.flock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)


def main(top, turns):
    os.environ.update(HOME=str(top), XDG_DATA_HOME=str(top), GIT_CONFIG_NOSYSTEM="1")
    for kept in ("true", "false"):
        script = f"git init -q {kept}; cd {kept}; git config snap.conversations {kept}"
        script += "; git config snap.watcher false"
        subprocess.run(["sh", "-ec", script], cwd=top, check=True)
    words, chance = Path(os.__file__).read_text().split(), random.Random(1)
    transcript, times = top / "long.jsonl", {"true": [], "false": [], "empty": []}
    deflater, compressed = zlib.compressobj(), 0
    for turn in range(ALL_TURNS):
        text = " ".join(chance.choices(words, k=TURN_BYTES // 4))[:TURN_BYTES]
        line = json.dumps({"type": "user", "message": {"content": text}}).encode() + b"\n"
        compressed += len(deflater.compress(line))
        with transcript.open("ab") as file:
            file.write(line)
        if turn < ALL_TURNS - turns:
            continue
        for kept in ("true", "false"):
            hook(top / kept, "UserPromptSubmit", transcript, prompt=f"turn {turn}")
            times[kept].append(hook(top / kept, "Stop", transcript))
            wait_until_stored(top / kept)
        times["empty"].append(measured([sys.executable, "-c", ""], top))
    for name, label in (
        ("true", "a stop, kept"),
        ("false", "a stop, not kept"),
        ("empty", "an empty Python"),
    ):
        wall, cpu, memory = zip(*times[name], strict=True)
        wall, cpu = statistics.median(wall), statistics.median(cpu)
        print(f"{label}: {wall:.0f} ms, {cpu:.0f} ms CPU, {max(memory):.0f} MB")
    sizes = [
        sum(f.stat().st_size for f in (top / kept).rglob("*") if f.is_file()) for kept in ("true", "false")
    ]
    print(f"stored: {(sizes[0] - sizes[1]) / 1e6:.1f} MB; one compressed copy: {compressed / 1e6:.1f} MB")
    hook(top / "true", "UserPromptSubmit", transcript, prompt="all at once", session_id="another")
    wall, _, memory = hook(top / "true", "Stop", transcript, session_id="another")
    began = time.perf_counter()
    wait_until_stored(top / "true")
    later = time.perf_counter() - began
    print(f"all of it in one turn: {wall:.0f} ms, {memory:.0f} MB; stored {later:.1f} s later")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else ALL_TURNS)
