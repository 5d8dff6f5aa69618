"""A morning of one product's traffic: four tenants, three features, two releases and two mistakes."""

import json
from collections.abc import Iterator
from copy import deepcopy
from random import Random

from samples import shop
from samples.providers import MARKER, Claude, Json, openai_call, text

TENANTS = ("harbour", "old-town", "station", "riverside")
SHOW_THE_QUEUE = ("harbour", "station")
CONVERSATIONS = 26
SECONDS_APART = 170
HARMLESS_RELEASE_AT = 1100
BAD_RELEASE_AT = 2000

Sent = tuple[float, Json, dict[str, str]]  # the time, the body and the labels


def morning() -> Iterator[Json]:
    claude, openai_history = Claude(), list[str]()
    sent = [item for number in range(CONVERSATIONS) for item in _conversation(number)] + list(_triage())
    for seconds, body, labels in sorted(sent, key=lambda item: item[0]):
        record = openai_call(openai_history, seconds, body) if "system" not in body else claude.call(seconds, body)
        yield record | {"labels": labels | {"release": _release(seconds)}}


def _release(seconds: float) -> str:
    return "v2.6" if seconds < HARMLESS_RELEASE_AT else "v2.7" if seconds < BAD_RELEASE_AT else "v2.8"


def _conversation(number: int) -> Iterator[Sent]:
    """The support agent, and the side call that gives the conversation a title. Two long ones are compacted."""
    rng, tenant, seconds = Random(100 + number), TENANTS[number % len(TENANTS)], SECONDS_APART * number
    messages: list[Json] = []
    for turn in range(8 if number in (3, 17) else rng.randint(3, 5)):
        if turn == 5:
            messages = [_said("user", f"Summary of the conversation so far: {shop.answer(rng)}"), *messages[-3:]]
        messages.append(_said("user", f"{shop.question(rng)}\n{shop.stock(rng)}"))
        history = deepcopy(messages)
        history[-1]["content"][-1] |= MARKER
        system, position = _system(tenant, seconds), rng.randrange(20, 400)
        if _release(seconds) == "v2.8" and tenant in SHOW_THE_QUEUE:
            system[0]["text"] = f"Queue position: {position}\n" + system[0]["text"]
        body = {"tools": shop.claude_tools(), "system": system, "messages": history}
        yield seconds, body, {"tenant": tenant, "feature": "support"}
        messages.append(_said("assistant", " ".join(shop.answer(rng) for _ in range(3))))
        if turn == 0:
            title = {"system": [text("Give this support conversation a title of five words.")]}
            yield seconds + 4, title | {"messages": messages[:1]}, {"tenant": tenant, "feature": "title"}
        seconds += rng.randrange(12, 60)


def _system(tenant: str, seconds: float) -> list[Json]:
    tone = "Greet the customer by name.\n" if _release(seconds) == "v2.6" else "Open with the answer, not a greeting.\n"
    handbook = shop.PERSONA + tone + shop.policies(Random(6), 55)
    return [text(handbook, True), text(shop.policies(Random(tenant), 10, f"Rules of the {tenant} branch"), True)]


def _triage() -> Iterator[Sent]:
    """Single questions to another provider. The tools come out of a set, and so in any order."""
    rng = Random(7)
    instructions = "Sort the customer's message into a queue.\n" + shop.policies(rng, 50, "Triage guide")
    for number in range(CONVERSATIONS):
        tools = shop.openai_tools()
        rng.shuffle(tools)
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": shop.question(rng)}]
        labels = {"tenant": rng.choice(TENANTS), "feature": "triage"}
        yield SECONDS_APART * number + 75, {"model": "gpt-4.1", "tools": tools, "messages": messages}, labels


def _said(role: str, words: str) -> Json:
    return {"role": role, "content": [text(words)]}


if __name__ == "__main__":
    for record in morning():
        print(json.dumps(record))
