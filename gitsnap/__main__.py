"""The `git-snap` executable."""

import sys


def main() -> int:
    # Hooks go past click: it is slow to import, and exits 2 on bad usage, which agents read as a veto.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"}.intersection(sys.argv):
        from gitsnap.agents.hook import run_hook

        return run_hook(sys.argv[2:])
    from gitsnap.cli.main import run_cli

    return run_cli(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
