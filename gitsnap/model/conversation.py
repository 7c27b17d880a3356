"""What was said in a turn, and a copy of a conversation for its agent to resume."""

from gitsnap.model.base import Result


class Message(Result):
    """One thing said. `role` is user, agent, call (of the `tool`, with its input as `text`) or result."""

    role: str
    text: str
    tool: str | None = None


class TurnConversation(Result):
    ref: str
    agent: str
    messages: tuple[Message, ...]


class ConversationCopy(Result):
    """A transcript under a new `id` at `path`, and the `command` that resumes it.

    If nothing was said before the cut, there is no copy, and the command starts a new conversation.
    """

    agent: str
    id: str | None
    path: str | None
    command: str


class SharedConversation(Result):
    """A conversation that a push would send whole."""

    session: str
    agent: str
    turns: int
    size_bytes: int
