"""An option that was taken or turned down."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Choice:
    """A decision or a rejection. `reason` is None where the author gave none."""

    what: str
    reason: str | None
