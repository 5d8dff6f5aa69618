"""With a base URL and no way of signing in named in its settings, Gemini CLI takes itself to be behind a gateway."""

from pathlib import Path

from inspector.recorder.wiring import GEMINI, Via, Wiring, settings_folder, settings_text

_OVERRIDE = "GEMINI_CLI_AUTH_OVERRIDE"
_OTHER_WAYS = ("GOOGLE_GENAI_USE_GCA", "GOOGLE_GENAI_USE_VERTEXAI")


def keep_the_api_key(wiring: Wiring) -> None:
    if GEMINI in wiring.variables and wiring.environment.get("GEMINI_API_KEY") and not _has_chosen(wiring):
        wiring.variables[_OVERRIDE] = "gemini-api-key"


def arrange(wiring: Wiring, first_argument: int) -> None:
    if wiring.via == Via.BASE_URL and not wiring.environment.get("GEMINI_API_KEY") and not _has_chosen(wiring):
        wiring.leave_alone(GEMINI)
        wiring.notes.append("Gemini CLI is recorded only when it uses an API key: export GEMINI_API_KEY first.")


def _has_chosen(wiring: Wiring) -> bool:
    environment = wiring.environment
    files = (
        settings_folder(environment, "GEMINI_CLI_HOME", "") / ".gemini/settings.json",
        Path(".gemini/settings.json"),
    )
    if _OVERRIDE in environment or any(environment.get(name) == "true" for name in _OTHER_WAYS):
        return True
    return any('"selectedType"' in settings_text(file) for file in files)  # the file may have comments
