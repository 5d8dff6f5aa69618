"""Which recipe a step gets. `make recipes` runs the recipes themselves on the real frameworks."""

import json

import pytest

import inspector
from inspector.basics.errors import InputError
from tests.making import HANDBOOK, OPENAI, ask, calls, chat, jsonl, plain_chat, run, text, words


def sent_by(user_agent, log):
    return [record | {"request_headers": {"User-Agent": user_agent}} for record in log]


def questions(system=HANDBOOK, **options):
    return calls(*(ask([text(system)], text(words(8, seed))) for seed in range(1, 9)), **options)


def turns(head=lambda turn: "", every=10, **more):
    return calls(*(chat(turn, head(turn), **more) for turn in range(1, 9)), every=every)


def keyed(key):
    bodies = (plain_chat(HANDBOOK, words(8, n + 1)) | {"prompt_cache_key": key(n)} for n in range(8))
    return calls(*bodies, url=OPENAI)


def recipe(log, **options):
    return inspector.analyse(log, **options).plan[-1].recipe


@pytest.mark.parametrize(
    ("user_agent", "framework"),
    [
        ("litellm/1.115.1", "litellm"),
        ("langchain-anthropic/1.9.3", "langchain"),
        ("pydantic-ai/2.85.0", "pydantic-ai"),
        ("ai/6.0.347 ai-sdk/provider-utils/4.0.1 runtime/node.js/20", "ai-sdk"),
        ("Anthropic/Python 2.25.0", None),
        ("langchain-anthropic/1.9.3 pydantic-ai/2.85.0", None),
    ],
)
def test_a_framework_is_known_by_its_user_agent(user_agent, framework):
    found = recipe(sent_by(user_agent, questions()))
    assert (found and found.framework) == framework


def test_a_sign_in_the_body_outranks_the_library_that_carried_the_call():
    log = questions(f"Your input fields are:\n1. `question` (str):\n{HANDBOOK}")
    assert recipe(sent_by("litellm/1.115.1", log)).framework == "dspy"
    assert recipe(keyed("agents-sdk:run:{}".format)).framework == "openai-agents"


def test_requests_from_two_frameworks_get_no_recipe():
    log = questions()
    assert recipe(sent_by("litellm/1", log[:4]) + sent_by("pydantic-ai/2", log[4:])) is None


def test_a_named_framework_wins_and_an_unknown_name_is_refused():
    assert recipe(sent_by("litellm/1", questions()), framework="ai-sdk").framework == "ai-sdk"
    with pytest.raises(InputError, match="not one of ai-sdk, dspy"):
        inspector.analyse(questions(), framework="rails")


def test_the_user_of_a_coding_agent_gets_none():
    assert recipe(sent_by("pi/1.11.0", turns(every=1500)), framework="ai-sdk") is None


@pytest.mark.parametrize(
    ("log", "told"),
    [
        (questions(), "Leave out AnthropicPromptCachingMiddleware"),
        (turns(marker=None), 'AnthropicPromptCachingMiddleware(ttl="5m")'),
        (turns(every=1500), 'AnthropicPromptCachingMiddleware(ttl="1h")'),
        (turns("It is 10:0{}:00.\n".format), "HumanMessage(changing)"),
    ],
)
def test_the_recipe_follows_what_the_step_does_to_a_request(log, told):
    assert told in recipe(log, framework="langchain").text


def test_a_step_that_no_recipe_makes_gets_none():
    assert recipe(turns("It is 10:0{}:00.\n".format), framework="dspy") is None
    split = calls(*(ask([text(HANDBOOK), text(words(8, seed))], text(words(8, -seed))) for seed in range(1, 9)))
    assert recipe(split, framework="pydantic-ai") is None


def test_claude_behind_openais_api_gets_no_recipe_for_anthropics():
    bodies = (plain_chat(HANDBOOK, words(8, seed), "claude-sonnet-4-6") for seed in range(1, 9))
    assert recipe(calls(*bodies, url="http://gateway/v1/chat/completions"), framework="langchain") is None


def test_both_reports_hold_it_with_its_version():
    log = jsonl(questions())
    step = json.loads(run("report", "--framework", "litellm", "--format", "json", stdin=log).stdout)["plan"][0]
    assert step["recipe"]["text"].startswith("# Run on litellm 1.")
    markdown = run("report", "--framework", "litellm", "--redact", stdin=log).stdout.decode()
    assert f"In LiteLLM:\n\n```python\n{step['recipe']['text']}\n```" in markdown


def test_a_cache_without_markers_needs_only_the_move_whatever_its_ttl():
    bodies = (plain_chat(f"It is 10:0{n}:00.\n{HANDBOOK}", words(8, n)) for n in range(1, 9))
    assert recipe(calls(*bodies, url=OPENAI), framework="litellm").text.endswith("litellm.completion(model, sent)")
