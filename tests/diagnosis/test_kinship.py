"""Which requests count as built by the same code."""

import pytest

from samples.providers import MARKER
from tests.making import SONNET, ask, calls, report, text, tools, words


def families(*bodies):
    return len(report(calls(*bodies))["families"])


@pytest.mark.parametrize(("shared_lines", "count"), [(10, 2), (60, 1)])
def test_two_long_prompts_are_one_family_only_if_they_share_enough_to_cache(shared_lines, count):
    systems = [f"{words(80, seed)}\n{words(shared_lines, 9)}\n{words(80, seed + 2)}" for seed in (1, 2)]
    assert families(*(ask([text(system, MARKER)], text("Hello.")) for system in systems)) == count


def test_the_same_instructions_with_other_tools_are_one_family():
    first, second, *_ = tools()
    bodies = [ask([text(words(200), MARKER)], text("Hello.")) | {"tools": [tool]} for tool in (first, second)]
    assert families(*bodies) == 1


def test_with_no_system_prompt_the_first_message_holds_the_instructions():
    def job(seed, question):
        content = [text(words(100, seed), MARKER), text(words(1, question))]
        return {"model": SONNET, "messages": [{"role": "user", "content": content}]}

    assert families(*(job(seed, 10 * seed + n) for n in range(3) for seed in (1, 2))) == 2
