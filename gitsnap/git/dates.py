"""Times as git spells them."""

import time

from gitsnap.git.process import Git


def parse_time(git: Git, text: str) -> int | None:
    """Return the seconds since 1970 that `text` means, or None if git cannot read it."""
    if not text.strip() or "\0" in text:
        return None
    # `rev-parse --since` would take any nonsense for "now".
    result = git.with_config(f"gitsnap.at={text}").attempt("config", "--type=expiry-date", "gitsnap.at")
    return None if result.code else min(int(result.out), int(time.time()))
