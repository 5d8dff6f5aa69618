"""Random logs and values for the property tests."""

from hypothesis import strategies as st

from samples.providers import MARKER
from tests.making import HOUR, SONNET, call, claude_bill, text, tools, words

LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
JSON = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
TEXTS = [words(lines, seed) for seed, lines in enumerate((1, 3, 9, 30, 70, 70))]
TEXTS += [f"Now {n}\n{TEXTS[4]}" for n in (1, 2)] + [f"{TEXTS[5]}\nNow {n}" for n in (1, 2)]
BLOCKS = st.builds(text, st.sampled_from(TEXTS), st.sampled_from([None, None, MARKER, HOUR]))
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant"]), "content": st.lists(BLOCKS, min_size=1, max_size=2)}
)
BILLS = st.none() | st.builds(claude_bill, *[st.sampled_from([0, 40, 2000, 5000])] * 3)


@st.composite
def logs(draw, bills=BILLS):
    model = draw(st.sampled_from([SONNET, "gpt-4o", "gpt-5.6-sol", "deepseek-v4-flash", "house-model"]))
    log, seconds, body = [], 0, {"model": model, "system": [], "messages": [draw(MESSAGES)]}
    for _ in range(draw(st.integers(2, 7))):
        changes = {
            "system": st.lists(BLOCKS, max_size=2),
            "tools": st.permutations(tools()).map(lambda order: order[:3]),
            "tool_choice": st.sampled_from([{"type": "any"}, None]),
        }
        body = body | draw(st.fixed_dictionaries({}, optional=changes))
        body["messages"] = body["messages"][draw(st.integers(0, 1)) :] + draw(
            st.lists(MESSAGES, min_size=1, max_size=2)
        )
        seconds += draw(st.sampled_from([0.25, 5, 400, 5000]))
        log.append(call(seconds, body, draw(bills), url=""))
    return log
