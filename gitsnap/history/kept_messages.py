"""The message of a kept commit, from those of the commits that it stands for."""

import re
from collections.abc import Mapping, Sequence

from gitsnap.compare.wording import counted

_LONGEST_SUBJECT = 72
_HASH = r"\b[0-9a-f]{7,64}\b"
# In a link or a path, a hash is part of the name of something that stays as it is.
_LINK_OR_HASH = rf"(?<!\S)\S*/\S*|{_HASH}"


def subject_of(message: str) -> str:
    return message.partition("\n")[0]


def joined(messages: Sequence[str]) -> str:
    """Return one message that holds them all, under a subject that stands for all."""
    if not messages[1:]:
        return "".join(messages)
    subject = "; ".join(map(subject_of, messages))
    if len(subject) > _LONGEST_SUBJECT:
        subject = f"{subject_of(messages[0])}, and {counted(len(messages) - 1, 'more commit')}"
    return subject if subject == "; ".join(messages) else "\n\n".join([subject, *messages])


def renamed(message: str, names: Mapping[str, str]) -> str:
    """Return the message with these commits' hashes replaced: by a text, or a hash of the same length."""

    def name(match: re.Match[str]) -> str:
        new = next((new for old, new in names.items() if old.startswith(match[0])), match[0])
        return new[: len(match[0])] if re.fullmatch(_HASH, new) else new

    return re.sub(_LINK_OR_HASH, name, message)
