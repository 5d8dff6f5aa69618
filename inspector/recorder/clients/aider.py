"""Aider reads LiteLLM's variables. Its own options set the older one for OpenAI, which the newer would override."""

from inspector.recorder.wiring import GEMINI, OPENAI, Wiring


def arrange(wiring: Wiring, first_argument: int) -> None:
    variables = wiring.variables
    if OPENAI in variables:
        variables.setdefault("OPENAI_API_BASE", variables[OPENAI])
        wiring.leave_alone(OPENAI)
    if GEMINI in variables:
        variables.setdefault("GEMINI_API_BASE", f"{variables[GEMINI]}/v1beta")
