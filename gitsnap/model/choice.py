"""An option that was taken or turned down."""

from gitsnap.model.base import Result


class Choice(Result):
    """A decision or a rejection. `reason` is None where the author gave none."""

    what: str
    reason: str | None
