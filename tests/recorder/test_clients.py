"""What each known client is started with. No call is made."""

import json
from pathlib import Path

import pytest
from multidict import CIMultiDict
from yarl import URL

from inspector.recorder.clients.registry import arrange
from inspector.recorder.routes import Routes
from inspector.recorder.wiring import ANTHROPIC, GEMINI, OPENAI, Wiring

OWN_HOST = "https://own.example/v1"


def wired(command, files=None, **environment):
    for name, content in (files or {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    wiring = Wiring("http://127.0.0.1:1", {"HOME": "home"} | environment, command.split())
    arrange(wiring)
    assert all(Path(name).read_text() == content for name, content in (files or {}).items())
    return wiring


def leads_to(wiring, base_url, headers=()):
    return str(Routes(wiring.routes, None).targets(URL(base_url).relative(), CIMultiDict(headers))[0]).rstrip("/")


def overrides(wiring):
    pairs = [word.split("=", 1) for word in wiring.command if '="http://127.0.0.1:1/' in word]
    return {key: json.loads(value) for key, value in pairs}


@pytest.mark.parametrize("start", ["codex", "/opt/bin/codex", "npx -y @openai/codex@latest", "env A=1 codex"])
def test_codex_gets_its_base_url_in_front_of_its_own_arguments(start):
    wiring = wired(f"{start} exec hi")
    assert (wiring.command[:-4], wiring.command[-4], wiring.command[-2:]) == (start.split(), "-c", ["exec", "hi"])
    base_url = overrides(wiring)["openai_base_url"]
    assert leads_to(wiring, base_url) == "https://api.openai.com/v1"
    assert leads_to(wiring, base_url, {"chatgpt-account-id": "a"}) == "https://chatgpt.com/backend-api/codex"


def test_codex_keeps_the_hosts_of_its_settings_and_profile():
    files = {
        "home/.codex/config.toml": f'openai_base_url = "{OWN_HOST}"\n[model_providers.a]\nbase_url = "https://a.example"',
        "home/.codex/work.config.toml": '[model_providers.a]\nbase_url = "https://work.example"',
    }
    wiring = wired("codex --profile=work", files)
    assert {key: leads_to(wiring, url, {"chatgpt-account-id": "a"}) for key, url in overrides(wiring).items()} == {
        "openai_base_url": OWN_HOST,
        "model_providers.a.base_url": "https://work.example",
    }


@pytest.mark.parametrize("command", ["python app.py codex", "grep codex notes", "codex-notes"])
def test_another_program_keeps_its_arguments(command):
    assert wired(command).command == command.split()


def test_claude_codes_own_base_url_is_forwarded_to_and_a_projects_is_left_alone():
    settings = json.dumps({"env": {ANTHROPIC: OWN_HOST}})
    wiring = wired("claude -p hi", {"home/.claude/settings.json": settings})
    assert leads_to(wiring, json.loads(wiring.command[2])["env"][ANTHROPIC]) == OWN_HOST
    wiring = wired("claude -p hi", {".claude/settings.json": settings})
    assert (wiring.command, len(wiring.notes)) == (["claude", "-p", "hi"], 1)


@pytest.mark.parametrize(
    ("environment", "value"), [({}, "true"), ({ANTHROPIC: OWN_HOST}, None), ({"ENABLE_TOOL_SEARCH": "false"}, None)]
)
def test_tool_search_is_kept_only_where_it_would_have_been_on(environment, value):
    assert wired("claude", **environment).variables.get("ENABLE_TOOL_SEARCH") == value


@pytest.mark.parametrize(
    ("files", "environment", "override", "is_pointed"),
    [
        ({}, {"GEMINI_API_KEY": "k"}, "gemini-api-key", True),
        ({}, {"GEMINI_API_KEY": "k", "GOOGLE_GENAI_USE_VERTEXAI": "true"}, None, True),
        (
            {"home/.gemini/settings.json": '// mine\n{"selectedType": "oauth-personal"}'},
            {"GEMINI_API_KEY": "k"},
            None,
            True,
        ),
        ({}, {}, None, False),
    ],
)
def test_gemini_cli_signs_in_as_it_would_have(files, environment, override, is_pointed):
    variables = wired("gemini", files, **environment).variables
    assert (variables.get("GEMINI_CLI_AUTH_OVERRIDE"), GEMINI in variables) == (override, is_pointed)


def test_qwen_code_is_pointed_only_at_a_host_that_the_user_named():
    assert wired("qwen").variables.keys().isdisjoint((ANTHROPIC, OPENAI, GEMINI))
    assert OPENAI in wired("qwen", **{OPENAI: OWN_HOST}).variables


def test_aiders_own_option_can_still_choose_its_host():
    wiring = wired("aider")
    assert OPENAI not in wiring.variables
    assert leads_to(wiring, wiring.variables["OPENAI_API_BASE"]) == "https://api.openai.com/v1"
    assert leads_to(wiring, wiring.variables["GEMINI_API_BASE"]) == "https://generativelanguage.googleapis.com/v1beta"


def test_a_key_for_the_host_in_an_older_variable_never_goes_to_the_default_host():
    wiring = wired("python app.py", OPENAI_API_BASE=OWN_HOST)
    assert (OPENAI in wiring.variables, leads_to(wiring, wiring.variables["OPENAI_API_BASE"])) == (False, OWN_HOST)


@pytest.mark.parametrize("line", [f"{OPENAI}={OWN_HOST}", f'export OPENAI_API_BASE = "{OWN_HOST}"'])
def test_a_host_in_a_dotenv_file_is_neither_overridden_nor_trusted(line):
    wiring = wired("python app.py", {".env": f"# {ANTHROPIC}={OWN_HOST}\n{GEMINI}=\n{line}\n"})
    assert (list(wiring.variables)[:2], OPENAI in wiring.variables) == ([ANTHROPIC, GEMINI], False)
    assert "export it first" in wiring.notes[0]


def test_a_variable_that_is_no_url_is_left_as_it_is_and_never_shown():
    wiring = wired("python app.py", **{GEMINI: "key-123"})
    assert (GEMINI in wiring.variables, "key-123" in str(wiring.notes), len(wiring.notes)) == (False, False, 1)
