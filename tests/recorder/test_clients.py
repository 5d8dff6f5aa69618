"""What each known client is started with. No call is made."""

import json
from pathlib import Path

import pytest
from yarl import URL

from inspector.recorder.clients.registry import arrange, default_way
from inspector.recorder.routes import Routes
from inspector.recorder.wiring import ANTHROPIC, GEMINI, OPENAI, Via, Wiring

OWN_HOST = "https://own.example/v1"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
        Path(name).chmod(0o700)


def wired(command, files=None, via=Via.BASE_URL, **environment):
    write(files or {})
    wiring = Wiring("http://127.0.0.1:1", {"HOME": "home"} | environment, command.split(), via)
    arrange(wiring)
    assert all(Path(name).read_text() == content for name, content in (files or {}).items())
    return wiring


def leads_to(wiring, base_url):
    return str(Routes(wiring.routes, None).targets(URL(base_url).relative())[0]).rstrip("/")


def overrides(wiring):
    pairs = [word.split("=", 1) for word in wiring.command if '="http://127.0.0.1:1/' in word]
    return {key: json.loads(value) for key, value in pairs}


@pytest.mark.parametrize(
    ("command", "files", "via"),
    [
        ("python3.12 -m app", {}, "proxy"),
        ("env A=1 uv run --frozen serve-my-app", {}, "proxy"),
        ("./tool", {"tool": "#!/usr/bin/env python3\n"}, "proxy"),
        ("npx -y @openai/codex@latest", {}, "proxy"),
        ("claude", {".env": "HTTPS_PROXY=http://corp.test"}, "proxy"),
        ("./tool", {"tool": "#!/bin/sh\npython app.py"}, "base-url"),
        ("uv run ./tool", {"tool": "#!/usr/bin/env node\n"}, "base-url"),
        ("node app.js", {}, "base-url"),
        ("gemini", {}, "base-url"),
        ("", {}, "base-url"),
        ("env https_proxy=http://corp.test python app.py", {}, "base-url"),
        ("python app.py", {".env": "SSL_CERT_FILE=/corp.pem"}, "base-url"),
        ("claude", {"home/.claude/settings.json": '{"env": {"NODE_EXTRA_CA_CERTS": "corp.pem"}}'}, "base-url"),
    ],
)
def test_the_proxy_is_the_default_only_where_it_is_known_to_work(command, files, via):
    write(files)
    assert default_way(command.split(), {"HOME": "home"}) == via


@pytest.mark.parametrize("command", ["python app.py", "codex exec hi", "claude", "aider"])
def test_the_proxy_leaves_a_command_as_it_is(command):
    wiring = wired(command, via=Via.PROXY, GEMINI_API_KEY="k")
    assert (wiring.command, wiring.notes) == (command.split(), [])
    assert set(map(str.upper, wiring.variables)) == {"HTTPS_PROXY", "NO_PROXY"}
    assert ("chatgpt.com" in wiring.hosts) == command.startswith("codex")


def test_the_proxy_opens_the_programs_own_hosts_and_replaces_only_those_that_would_pass_it_by():
    hosts = {OPENAI: OWN_HOST, ANTHROPIC: "http://plain.example", GEMINI: "https://llm.corp.example"}
    files = {".env": "OPENAI_API_BASE='https://in-file.example/v1'"}
    wiring = wired("python app.py", files, Via.PROXY, NO_PROXY=".corp.example", **hosts)
    assert ("own.example" in wiring.hosts, "in-file.example" in wiring.hosts, wiring.notes) == (True, True, [])
    assert {name: leads_to(wiring, url) for name, url in wiring.variables.items() if name in hosts} == {
        name: hosts[name] for name in (ANTHROPIC, GEMINI)
    }


@pytest.mark.parametrize(
    ("bypassed", "kept", "plain_proxy"),
    [("a.test, .openai.com,openrouter.ai", "a.test,127.0.0.1", None), ("*", "127.0.0.1", "")],
)
def test_a_model_host_cannot_bypass_the_proxy(bypassed, kept, plain_proxy):
    variables = wired("python app.py", via=Via.PROXY, no_proxy=bypassed, HTTP_PROXY="http://corp.test").variables
    assert (variables["NO_PROXY"], variables["no_proxy"], variables.get("HTTP_PROXY")) == (kept, kept, plain_proxy)


@pytest.mark.parametrize("start", ["codex", "/opt/bin/codex", "npx -y @openai/codex@latest", "env A=1 codex"])
def test_codex_is_given_another_base_url_only_for_a_host_that_cannot_be_opened(start):
    settings = f'openai_base_url = "{OWN_HOST}"\n[model_providers.a]\nbase_url = "http://a.example"'
    wiring = wired(f"{start} exec hi", {"home/.codex/config.toml": settings}, Via.PROXY)
    assert (wiring.command[:-4], wiring.command[-4], wiring.command[-2:]) == (start.split(), "-c", ["exec", "hi"])
    assert leads_to(wiring, overrides(wiring)["model_providers.a.base_url"]) == "http://a.example"
    assert "own.example" in wiring.hosts


def test_behind_a_base_url_codex_keeps_the_hosts_of_its_settings_and_profile():
    files = {
        "home/.codex/config.toml": f'openai_base_url = "{OWN_HOST}"\n[model_providers.a]\nbase_url = "https://a.example"',
        "home/.codex/work.config.toml": '[model_providers.a]\nbase_url = "https://work.example"',
    }
    wiring = wired("codex --profile=work", files)
    assert {key: leads_to(wiring, url) for key, url in overrides(wiring).items()} == {
        "openai_base_url": OWN_HOST,
        "model_providers.a.base_url": "https://work.example",
    }


def test_the_proxy_opens_the_host_in_claude_codes_settings():
    wiring = wired("claude", {".claude/settings.json": json.dumps({"env": {ANTHROPIC: OWN_HOST}})}, Via.PROXY)
    assert (wiring.command, wiring.notes, "own.example" in wiring.hosts) == (["claude"], [], True)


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
