"""Makes a conversation's title of a name that its agent gave it, or of its user's first words."""

import re
from typing import Any

from inspector.logs.masking import masked_text

_LONGEST = 80  # characters
_LOOKED_AT = 1000  # characters; a key that the cut would split must be seen whole to be masked
_AROUND_THE_USERS_WORDS = re.compile(r"</?(?:user_input|user_message|user_query|task)\b[^>]*>")
# Agents send commands, reminders and project notes in the user's name.
_NOT_TYPED = re.compile(r"<[\w-]+[ >]|# AGENTS\.md instructions|Caveat: The messages below|\[Request interrupted")


def title_of(content: Any) -> str:
    """From a text or a message's blocks. Empty if the user wrote none of it."""
    blocks = content if isinstance(content, list) else [content]
    for block in blocks:
        text = block.get("text") if isinstance(block, dict) else block
        if not isinstance(text, str):
            continue
        words = " ".join(_AROUND_THE_USERS_WORDS.sub("", text[:_LOOKED_AT]).split())
        if words and not _NOT_TYPED.match(words):
            words = masked_text(words)
            return words if len(words) <= _LONGEST else words[: _LONGEST - 1].rstrip() + "…"
    return ""
