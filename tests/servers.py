"""Synthetic traffic to a self-hosted server, billed by a plain model of what that server does."""

from collections import defaultdict

from tests.making import call, openai_bill, words

SERVER = "http://gpu.internal:8000/v1/chat/completions"
CHARACTERS_PER_TOKEN = 4.5


def turn(count, seed=1, head="", **more):
    """The request of a conversation that has had `count` questions. Each conversation has its own instructions."""
    said = [{"role": ("user", "assistant")[n % 2], "content": words(12, seed * 100 + n)} for n in range(2 * count - 1)]
    system = {
        "role": "system",
        "content": f"{'ABCD'[seed] * 9}\n{words(50, seed)}\n{head}{words(9, 70 + seed)}\n{'ABCD'[seed]}",
    }
    return {"model": "house-7b", "messages": [system, *said]} | more


def rendered(body):
    return "".join(f"{item['role']}{item.get('reasoning_content', '')}{item['content']}" for item in body["messages"])


def served(bodies, cache_of=lambda index, body: 0, slots=99, step=16, render=rendered, times=None, lifetime=1e9):
    """`cache_of` says which of the server's caches a request reaches. Each keeps its latest `slots` prompts."""
    caches, log = defaultdict(list), []
    for index, body in enumerate(bodies):
        now, text, cache = times[index] if times else 20 * index, render(body), caches[cache_of(index, body)]
        shared = max([_shared(text, earlier) for then, earlier in cache[-slots:] if now - then <= lifetime], default=0)
        read = int(shared / CHARACTERS_PER_TOKEN) // step * step
        log.append(call(now, body, openai_bill(round(len(text) / CHARACTERS_PER_TOKEN) + 2, read), SERVER))
        cache[:] = [*(item for item in cache if not text.startswith(item[1])), (now, text)]
    return log


def _shared(one, other):
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
