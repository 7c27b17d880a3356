"""Naming a few of many paths in a message."""

from collections.abc import Sequence

MOST_NAMED = 3


def first_few(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - MOST_NAMED:,} more" if len(paths) > MOST_NAMED else ""
    return ", ".join(paths[:MOST_NAMED]) + more
