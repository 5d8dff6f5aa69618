"""Prompts as a chat template builds them, against a server that renders and compares whole prompts."""

import json
from copy import deepcopy
from random import Random

import pytest
from jinja2 import Environment
from rapidfuzz.distance import Prefix

from inspector.basics.errors import InputError
from tests import servers
from tests.making import call, report, words
from tests.tokens.vocabularies import encode, small_tokenizer

LOCAL = "http://127.0.0.1:8080/v1/chat/completions"
SYSTEM = "[system]{{ messages[0].content | trim }}{{ mood }}[end]"
TOOLS = "{% for tool in tools or [] %}[tool]{{ tool | tojson }}{% endfor %}"
TURNS = """\
{% set last = namespace(user=0) %}\
{% for one in messages %}{% if one.role == 'user' %}{% set last.user = loop.index %}{% endif %}{% endfor %}\
{% for one in messages[1:] %}[{{ one.role }}]\
{% if one.role == 'assistant' and (keep or loop.index >= last.user) %}({{ one.reasoning_content }}){% endif %}\
{{ one.content }}\
{% for c in one.tool_calls or [] %}[call]{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}[end]\
{% endfor %}{% if add_generation_prompt %}[assistant]{% endif %}"""
SYSTEM_FIRST, TOOLS_FIRST = SYSTEM + TOOLS + TURNS, TOOLS + SYSTEM + TURNS


def agent(thinks=False, seed=0, **more):
    """Two user turns, each with two calls of a tool."""
    tools = [
        {
            "type": "function",
            "function": {"name": name, "description": words(4, at + 50), "parameters": {"type": "object"}},
        }
        for at, name in enumerate(("find", "send"))
    ]
    messages, bodies = [{"role": "system", "content": f"\n  {words(20, seed + 60)}\n"}], []
    for step in range(6):
        if step % 3:
            function = {"name": "find", "arguments": json.dumps({"query": words(1, step), "limit": step})}
            reply = {"role": "assistant", "content": "", "tool_calls": [{"id": f"c{step}", "function": function}]}
            messages.append(reply | ({"reasoning_content": words(3, step + 20)} if thinks else {}))
            messages.append({"role": "tool", "tool_call_id": f"c{step}", "content": words(4, step + 10)})
        else:
            messages += [{"role": "assistant", "content": "Done."}] * bool(step)
            messages.append({"role": "user", "content": words(2, step + 30)})
        bodies.append(deepcopy({"model": "local", "tools": tools, "messages": messages} | more))
    return bodies


def served(template, bodies):
    """Each prompt's size, and how much of it an earlier one had."""
    environment = Environment()
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    prompts = []
    for body in deepcopy(bodies):
        for message in body["messages"]:
            for one in message.get("tool_calls", ()):
                one["function"]["arguments"] = json.loads(one["function"]["arguments"])
        options = body.get("chat_template_kwargs", {})
        prompts.append(encode(environment.from_string(template).render(body | options, add_generation_prompt=True)))
        yield len(prompts[-1]), max([Prefix.similarity(one, prompts[-1]) for one in prompts[:-1]], default=0)


def logged(bodies, replies=None):
    replies = replies or [{}] * len(bodies)
    return [
        call(9 * at, body, {"model": "tiny.gguf"} | reply, LOCAL)
        for at, (body, reply) in enumerate(zip(bodies, replies, strict=True))
    ]


@pytest.fixture
def rendered(tmp_path):
    def run(template, bodies, replies=None):
        (tmp_path / "chat.jinja").write_text(template)
        small_tokenizer().save(tmp_path / "vocabulary.json")
        options = {"tokenizer": str(tmp_path / "vocabulary.json"), "chat_template": tmp_path / "chat.jinja"}
        return report(logged(bodies, replies or [said("?")] * len(bodies)), **options)

    return run


def said(text):
    return {"choices": [{"message": {"role": "assistant", "content": text}}]}


def stamp(body, turn):
    body["messages"][0]["content"] = f"\n Now: 09:0{turn}:17\n" + body["messages"][0]["content"]


def respace(body, turn):
    for message in body["messages"][:-2]:
        for one in message.get("tool_calls", ()):
            one["function"]["arguments"] = json.dumps(json.loads(one["function"]["arguments"]), indent=turn)


def rename(body, turn):
    for message in body["messages"]:
        for holder, key in ((message, "tool_call_id"), *((one, "id") for one in message.get("tool_calls", ()))):
            holder |= {key: f"{holder[key]}-{turn}"} if key in holder else {}


def pad(body, turn):
    body["messages"][0]["content"] += " " * turn


def swap(body, turn):
    body["tools"] = body["tools"][:: 1 - 2 * (turn % 2)]


def changed(bodies, *changes):
    for turn, body in enumerate(bodies):
        for change in changes:
            change(body, turn)
    return bodies


@pytest.mark.parametrize("seed", range(16))
def test_the_prediction_is_the_servers_count(rendered, seed):
    rng = Random(seed)
    template, options = rng.choice([SYSTEM_FIRST, TOOLS_FIRST]), {"keep": rng.random() < 0.3}
    bodies = agent(rng.random() < 0.5, seed, chat_template_kwargs=options)
    bodies = changed(bodies, *rng.sample([stamp, respace, rename, pad, swap], rng.randrange(3)))
    for request, (size, shared) in zip(rendered(template, bodies)["requests"], served(template, bodies), strict=True):
        assert request["predicted"]["input"] == size
        assert abs(request["predicted"]["read"] - shared) <= 1


@pytest.mark.parametrize("change", [respace, rename, pad])
def test_a_difference_that_the_template_erases_is_no_cause(rendered, change):
    result = rendered(SYSTEM_FIRST, changed(agent(chat_template_kwargs={"keep": True}), change))
    assert (result["findings"], result["summary"]["lost_tokens"]) == ([], 0)


def test_the_divergence_is_a_byte_in_the_request_and_the_saving_is_in_tokens(rendered):
    result = rendered(SYSTEM_FIRST, changed(agent(), stamp))
    found = result["requests"][1]["divergence"]
    assert (found["path"], found["byte"]) == ("messages[0].content", len("\n Now: 09:0"))
    assert found["token"] == len(encode("[system]Now: 09:0"))
    (step,) = result["plan"]
    assert (step["fix"], step["saves_usd"], step["saves_tokens"] > 10_000) == ("move_volatile", None, True)


@pytest.mark.parametrize("thinks", [True, False])
def test_reasoning_that_the_template_drops_is_no_fault(rendered, thinks):
    result = rendered(SYSTEM_FIRST, agent(thinks))
    (finding,) = result["findings"]
    assert (finding["requests"], finding["kind"], "chat template" in finding["advice"]) == ([4], "expected", True)


@pytest.mark.parametrize("thinks", [True, False])
def test_without_the_template_the_bills_give_the_same_cause(thinks):
    bodies = [body for seed in range(3) for body in agent(thinks, seed)]
    bills = [{"timings": {"cache_n": read, "prompt_n": size - read}} for size, read in served(SYSTEM_FIRST, bodies)]
    result = report(logged(bodies, bills))
    (finding,) = [one for one in result["findings"] if 4 in one["requests"]]
    assert ("chat template" in finding["advice"], result["plan"]) == (True, [])


def test_an_option_that_changes_the_start_is_a_setting(rendered):
    bodies = [body | {"chat_template_kwargs": {"mood": turn % 2, "keep": True}} for turn, body in enumerate(agent())]
    finding = rendered(SYSTEM_FIRST, bodies)["findings"][0]
    assert (finding["cause"], finding["path"]) == ("setting_changed", "chat_template_kwargs")


@pytest.mark.parametrize(("written", "is_read"), [("Done.", True), ("Something else.", False)])
def test_a_reply_is_read_if_it_is_sent_back_as_written(rendered, written, is_read):
    first, second = rendered(SYSTEM_FIRST, agent()[:1] + plain_follow_up(), [said(written), {}])["requests"]
    assert second["predicted"]["read"] - first["predicted"]["input"] == len("Done.") * is_read


def plain_follow_up():
    body = agent()[0]
    body["messages"] += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "More."}]
    return [body]


@pytest.mark.parametrize(
    "template",
    [
        "{{ raise_exception('no') }}{{ messages }}",
        "{{ messages.__class__.__mro__[1].__subclasses__() }}",
        "{{ messages.append(1) }}",
        TURNS + SYSTEM,
    ],
)
def test_a_request_that_the_template_cannot_show_is_not_called_healthy(rendered, template):
    assert rendered(template, agent())["summary"]["unjudged"] == 6


@pytest.mark.parametrize("template", ["{% for one in messages %}", "Dear reader"])
def test_a_file_that_is_no_template_is_refused(rendered, template):
    with pytest.raises(InputError, match=r"chat\.jinja"):
        rendered(template, agent())


def test_a_tokenizers_folder_brings_its_template(tmp_path):
    small_tokenizer().save(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"chat_template": "{{ bos_token }}" + TOOLS_FIRST, "bos_token": "<s>"})
    )
    (request,) = report(logged(agent()[:1]), tokenizer=str(tmp_path))["requests"]
    assert request["predicted"]["input"] == next(served(TOOLS_FIRST, agent()))[0] + len("<s>")


def test_a_template_that_wants_alternating_roles_takes_a_valid_chat(rendered):
    guard = (
        "{% for one in messages[1:] %}{% if (one.role == 'user') != (loop.index0 % 2 == 0) %}"
        "{{ raise_exception('roles must alternate') }}{% endif %}{% endfor %}"
    )
    assert rendered(guard + SYSTEM_FIRST, [servers.turn(n) for n in range(1, 4)])["summary"]["unjudged"] == 0


def test_a_template_file_outranks_the_one_in_the_configuration(tmp_path):
    small_tokenizer().save(tmp_path / "tokenizer.json")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": "{{ messages.no.such }}"}))
    (tmp_path / "chat_template.jinja").write_text(SYSTEM_FIRST)
    log = [call(9 * n, servers.turn(n), url=LOCAL) for n in range(1, 4)]
    assert report(log, tokenizer=str(tmp_path))["summary"]["unjudged"] == 0
