"""Qwen Code lets the variables win over the hosts in its settings, and its default host is not OpenAI's."""

from inspector.recorder.wiring import PROVIDERS, Via, Wiring


def arrange(wiring: Wiring, first_argument: int) -> None:
    for variable in PROVIDERS:
        wiring.leave_alone(variable)
    if wiring.via == Via.BASE_URL and wiring.variables.keys().isdisjoint(PROVIDERS):
        wiring.notes.append("To record Qwen Code, export OPENAI_BASE_URL with its host, or use --port and --upstream.")
