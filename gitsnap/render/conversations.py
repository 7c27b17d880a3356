"""Conversations as text."""

import textwrap
from collections.abc import Sequence

from gitsnap.model.conversation import ConversationCopy, SharedConversation, TurnConversation
from gitsnap.render.text import clip, count, limited, paint, safe, safe_block, size

_MOST_RESULT_LINES = 8
_WIDEST = 200


def conversation_text(turn: TurnConversation) -> str:
    """Return what the user and the agent said whole, and the start of each tool's input and output."""
    lines = [paint(f"{safe(turn.ref)}, with {safe(turn.agent)}", "bold")]
    for message in turn.messages:
        if message.role == "call":
            given = clip(" ".join(message.text.split()), _WIDEST)
            lines += ["", f"  {paint(safe(message.tool or ''), 'yellow')} {given}"]
        elif message.role == "result":
            output = [paint(f"    {clip(line, _WIDEST)}", "dim") for line in message.text.split("\n")]
            lines += limited(output, _MOST_RESULT_LINES, " lines; --json has them all")
        else:
            title = (
                paint("User", "bold", "cyan") if message.role == "user" else paint("Agent", "bold", "green")
            )
            lines += ["", title, textwrap.indent(safe_block(message.text), "  ")]
    return "\n".join(lines)


def planned_copy_text(copy: ConversationCopy) -> str:
    if copy.path is None:
        return "Nothing was said before this turn, so there is no conversation to copy."
    return f"A copy of the conversation goes to {safe(copy.path)}"


def written_copy_text(copy: ConversationCopy) -> str:
    return f"{'Go on with the' if copy.path else 'Start a new'} conversation:\n  {safe(copy.command)}"


def shared_conversations_lines(conversations: Sequence[SharedConversation]) -> list[str]:
    listed = "; ".join(
        f"{safe(one.session)} ({safe(one.agent)}, {count(one.turns, 'turn')}, {size(one.size_bytes)})"
        for one in conversations
    )
    warning = (
        "  They hold every prompt and answer, the agent's instructions, all commands with their output,\n"
        "  local paths, and the content of each file that the agent read or wrote, ignored ones too."
    )
    return [f"Conversations ({len(conversations):,}): {listed}", warning] if conversations else []
