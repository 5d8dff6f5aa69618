"""Text completions, in which the whole prompt is one text."""

from typing import Any

from inspector.logs.exchange import Json, RecordError
from inspector.prompts.dialects.outline import LeadingField, Outline
from inspector.prompts.parts import PartBuilder
from inspector.prompts.spelling import COMPLETIONS


def outline(body: Json) -> Outline:
    head: list[LeadingField] = [("system", body["system"], _read_system)] if body.get("system") else []
    return Outline(
        head=[*head, ("prompt", body["prompt"], _read_prompt)],
        messages_key="prompt",
        messages=[],
        read_message=_read_prompt,
        spelling=COMPLETIONS,
    )


def _read_system(part: PartBuilder, system: Any) -> None:
    part.content("system", "", system)


def _read_prompt(part: PartBuilder, prompt: Any) -> None:
    if isinstance(prompt, list) and len(prompt) == 1 and isinstance(prompt[0], str):
        part.content("user", "[0]", prompt[0])
    elif isinstance(prompt, str):
        part.content("user", "", prompt)
    else:
        raise RecordError("the prompt is a list of texts or of token ids, which cannot be compared")
