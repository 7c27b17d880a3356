"""An option that was taken or turned down."""

from dataclasses import dataclass

from gitsnap.model.base import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Choice(Result):
    """A decision or a rejection. `reason` is None where the author gave none."""

    what: str
    reason: str | None
