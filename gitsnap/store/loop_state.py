"""The JSON state file of a loop, which snapshots keep as text."""

import json
from typing import Any

_MAX_STATE_DEPTH = 64


def parse_state(text: str) -> Any:
    """Parse a loop's state file. Raise ValueError for whatever could not be printed as JSON again."""
    try:
        state = json.loads(text)
        json.dumps(state, allow_nan=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [state]
    for _ in range(_MAX_STATE_DEPTH):
        containers = (item for item in level if isinstance(item, dict | list))
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise ValueError("it is nested too deeply")
    return state
