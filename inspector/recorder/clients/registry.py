"""Which way a command is recorded by default, and which client's arrangement it gets."""

from collections.abc import Mapping, Sequence

from inspector.recorder.clients import claude_code, codex, gemini_cli, qwen_code
from inspector.recorder.clients.program import program_of
from inspector.recorder.trust import CERTIFICATE_VARIABLES
from inspector.recorder.wiring import Via, Wiring, set_in_env_files

_CLIENTS = {
    "claude": claude_code,
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini_cli,
    "gemini-cli": gemini_cli,
    "qwen": qwen_code,
    "qwen-code": qwen_code,
}
_HONOUR_A_PROXY = ("aider", "claude", "claude-code", "codex", "opencode", "opencode-ai")
_OF_THE_NETWORK = {"HTTPS_PROXY", "ALL_PROXY", *CERTIFICATE_VARIABLES}


def default_way(command: Sequence[str], environment: Mapping[str, str]) -> Via:
    """A program that sets its own proxy or certificates would lose them to the recorder's, or override those."""
    program = program_of(command, environment)
    client = _CLIENTS.get(program.name)
    own_variables = [word.partition("=")[0] for word in command[: program.first_argument]]
    if client is claude_code:
        own_variables += claude_code.variables_in_settings(environment)
    elif client is not codex:
        own_variables += [name for name in set_in_env_files() if name not in environment]
    honours = program.is_python or program.name in _HONOUR_A_PROXY
    return Via.PROXY if honours and _OF_THE_NETWORK.isdisjoint(map(str.upper, own_variables)) else Via.BASE_URL


def arrange(wiring: Wiring) -> None:
    # Any program can start these two, and behind a base URL they need only a variable each.
    claude_code.keep_tool_search(wiring)
    gemini_cli.keep_the_api_key(wiring)
    program = program_of(wiring.command, wiring.environment)
    if client := _CLIENTS.get(program.name):
        client.arrange(wiring, program.first_argument)
