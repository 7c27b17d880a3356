"""The `git-snap` executable. It loads nothing before `main` can catch Ctrl-C."""

import os
import sys

_ALWAYS_SCAN = ("pre", "checkpoint", "post", "rewind", "undo")


def _dispatch(args: list[str]) -> int:
    import gc

    from gitsnap.system import UNSUPPORTED
    from gitsnap.watcher.protocol import COMMANDS

    if UNSUPPORTED:
        print(f"error: {UNSUPPORTED}", file=sys.stderr)
        return 0 if args[:1] == ["hook"] else 1
    gc.set_threshold(100_000)
    # Hooks go past click: it is slow to import, and exits 2 on bad usage, which agents read as a veto.
    wants_help = not {"-h", "--help"}.isdisjoint(args)
    if args and not wants_help and args[0] in COMMANDS:
        from gitsnap.watcher.client import ask_watcher

        if (code := ask_watcher(args)) is not None:
            return code
    if args[:1] == ["hook"] and not wants_help:
        from gitsnap.agents.hook import run_hook

        return run_hook(args[1:])
    if args and not wants_help and (args[0] in _ALWAYS_SCAN or args == ["brief"]):
        from gitsnap.cli.opening import scan_ahead

        scan_ahead()
    if args == ["checkpoint"]:  # nothing to parse
        from gitsnap.cli.exit import exit_code_of
        from gitsnap.cli.snapshot import take_checkpoint

        return exit_code_of(take_checkpoint)
    if not wants_help and (args == ["log"] or args[:-1] == ["log", "-S"]) and args[-1] != "--":
        from gitsnap.cli.date_choice import dates_as
        from gitsnap.cli.exit import exit_code_of
        from gitsnap.cli.log_output import print_log

        gc.disable()  # all that it reads stays in use to the end
        with dates_as(None):
            return exit_code_of(lambda: print_log(None, *args[2:]))
    from gitsnap.cli.main import run_cli

    return run_cli(args)


def main() -> None:
    """Run the command and exit at once: garbage collection and teardown would add a fifth to a hook."""
    try:
        code = _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        code = 0 if sys.argv[1:2] == ["hook"] else 130
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    finally:
        os._exit(code)


if __name__ == "__main__":
    main()
