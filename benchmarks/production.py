"""An endless synthetic log of a product: twelve tenants, three features and three mistakes."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from random import Random

from samples import shop
from samples.providers import MARKER, Claude, Json, at, text

TENANTS = 12
SECONDS_APART = 25  # from one conversation's start to the next one's
WINDOW = 9  # messages

Sent = tuple[float, Json, dict[str, str]]  # the time, the body and the labels


class Product:
    """Its support agent has a clock in the system prompt, shuffles its tools, and keeps a sliding window."""

    def __init__(self) -> None:
        rng = self._rng = Random(8)
        self._handbook, self._triage = shop.policies(rng, 200), shop.policies(rng, 60, "Triage guide")
        self._rules = [shop.policies(rng, 30, f"Rules of branch {tenant}") for tenant in range(TENANTS)]
        self._tools = [tool | {"name": f"{tool['name']}_{copy}"} for copy in range(2) for tool in shop.claude_tools()]

    def log(self) -> Iterator[Json]:
        claude, order = Claude(), count()
        waiting: list[tuple[float, int, Json, dict[str, str]]] = []
        for start in count(0, SECONDS_APART):
            for seconds, body, labels in self._conversation(start):
                heappush(waiting, (seconds, next(order), body, labels))
            while waiting and waiting[0][0] < start + SECONDS_APART:
                seconds, _, body, labels = heappop(waiting)
                yield claude.call(seconds, body) | {"labels": labels}

    def _conversation(self, seconds: float) -> Iterator[Sent]:
        rng, history = self._rng, list[Json]()
        tenant, tools = rng.randrange(TENANTS), rng.sample(self._tools, len(self._tools))
        labels = {"tenant": f"branch-{tenant}"}
        for turn in range(rng.randint(3, 12)):
            question = f"Order {rng.getrandbits(24)}: {shop.question(rng)}\n{shop.stock(rng)}"
            messages = [*history, {"role": "user", "content": [text(question) | MARKER]}][-WINDOW:]
            system = [text(f"It is {at(seconds)}.\n{self._handbook}", True), text(self._rules[tenant], True)]
            yield seconds, {"tools": tools, "system": system, "messages": messages}, labels | {"feature": "support"}
            reply = " ".join(shop.answer(rng) for _ in range(12))
            history += [{"role": "user", "content": [text(question)]}, {"role": "assistant", "content": [text(reply)]}]
            if turn == 0:
                for feature, instructions in (("title", "Give this conversation a title."), ("triage", self._triage)):
                    body = {"system": [text(instructions, feature == "triage")], "messages": history[:1]}
                    yield seconds + 4, body, labels | {"feature": feature}
            seconds += rng.randrange(12, 90)
