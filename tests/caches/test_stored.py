"""Content that the provider keeps by id."""

import pytest

from samples.providers import MARKER
from tests.caches.test_providers import FLASH, GEMINI, RESPONSES
from tests.making import HANDBOOK, SONNET, analyse, call, chat, last, report, text, tools, words


def prompt_of(log):
    return analyse(log).timeline[-1].reading.call


def test_instructions_are_not_inherited_and_the_reply_is():
    first = {"model": "gpt-5.1", "instructions": HANDBOOK, "input": words(10, 1)}
    reply = {"id": "one", "usage": {"input_tokens": 6300, "output_tokens": 900}}
    second = {"model": "gpt-5.1", "input": "More", "previous_response_id": "one"}
    blocks = prompt_of([call(0, first, reply, RESPONSES), call(9, second, url=RESPONSES)]).prompt.blocks
    assert [block.role for block in blocks] == ["user", "assistant", "user"]
    assert blocks[1].tokens == 900


def test_a_thread_keeps_its_tools_and_system_prompt_and_its_markers_keep_their_blocks():
    said = {"role": "user", "content": [text("More", MARKER), text("And more")]}
    second = {"model": SONNET, "messages": [said], "thread": {"previous_message_id": "one"}}
    rebuilt = prompt_of([call(0, chat(1, tools=tools()), {"id": "one"}), call(9, second)])
    prompt = rebuilt.prompt
    assert (prompt.tools_end, prompt.system_end) == (len(tools()), len(tools()) + 1)
    assert [mark.position for mark in rebuilt.marks] == [len(prompt.blocks) - 1]


def test_a_system_prompt_that_is_sent_again_replaces_the_threads():
    second = chat(1, "New.\n", seed=2, thread={"previous_message_id": "one"})
    rebuilt = prompt_of([call(0, chat(1), {"id": "one"}), call(9, second)])
    assert [block.role for block in rebuilt.prompt.blocks] == ["system", "user", "assistant", "user"]
    assert [mark.position for mark in rebuilt.marks] == [1, 4]


def test_a_chain_whose_start_is_not_in_the_log_stays_incomplete():
    bodies = [{"model": "gpt-5.1", "input": "More", "previous_response_id": f"r{n}"} for n in (0, 1)]
    log = [call(9 * n, body, {"id": f"r{n + 1}"}, RESPONSES) for n, body in enumerate(bodies)]
    assert "not in the log" in last(log)["caveats"][0]


def explicit_cache(name="projects/123/locations/eu/cachedContents/a", **reply):
    stored = {"model": "models/gemini-2.5-flash", "ttl": "7200s", "contents": [{"parts": [{"text": HANDBOOK}]}]}
    use = {
        "cachedContent": "projects/shop/locations/eu/cachedContents/a",
        "contents": [{"parts": [{"text": words(200, 1)}]}],
    }
    made = {"name": name, "usageMetadata": {"totalTokenCount": 10_000}} | reply
    return [call(0, stored, made, GEMINI + "cachedContents"), call(5000, use, url=FLASH)]


def test_an_explicit_cache_is_found_under_either_name_of_its_project():
    creation, use = report(explicit_cache())["requests"]
    assert (creation["predicted"]["read"], creation["predicted"]["write"]) == (0, creation["predicted"]["input"])
    assert (use["predicted"]["read"], use["predicted"]["write"]) == (10_000, 0)
    # Its own text is as long as the stored one, whose bill has shown how this model counts.
    assert use["predicted"]["input"] == pytest.approx(2 * 10_000, rel=0.02)


def test_an_explicit_cache_lives_as_long_as_it_asked_or_as_its_reply_says():
    def life(**reply):
        creation = analyse(explicit_cache(**reply)).timeline[0]
        return creation.reading.kept[0][1].expires - creation.request.start

    assert (life(), life(expireTime=call(600, {})["timestamp"])) == (7200, 600)
