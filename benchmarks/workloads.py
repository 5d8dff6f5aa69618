"""Endless synthetic logs."""

import base64
import json
import struct
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from random import Random

from samples import shop
from samples.generate import one_question
from samples.providers import CLAUDE, MARKER, Json, at, text


def call(seconds: float, body: Json, read: int | None = None, write: int = 0, plain: int = 3) -> Json:
    record = {"timestamp": at(seconds), "first_byte_at": at(seconds + 0.5), "request": {"model": CLAUDE} | body}
    usage = {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    return record if read is None else record | {"status": 200, "response": {"usage": usage}}


def notes(rng: Random, lines: int) -> str:
    return "\n".join(f"{shop.question(rng)} {shop.answer(rng)}" for _ in range(lines))


def agents(broken: bool) -> Iterator[Json]:
    """Sixteen tool-using conversations at a time, 50 turns each, on a 100 kB system prompt."""
    rng, seconds = Random(1), count()
    handbook = shop.policies(rng, 850)
    tools = [
        {"name": f"{name}_{copy}", "description": purpose, "input_schema": schema}
        for copy in range(6)
        for name, purpose, schema in shop.tool_schemas()
    ]
    while True:
        histories = [[{"role": "user", "content": [text(notes(rng, 3))]}] for _ in range(16)]
        for turn in range(50):
            for history in histories:
                now, name = next(seconds), f"toolu_{rng.getrandbits(64):x}"
                use = {"type": "tool_use", "id": name, "name": "find_order_0", "input": {"order": str(now)}}
                result = {"type": "tool_result", "tool_use_id": name, "content": notes(rng, 12)}
                history.append({"role": "assistant", "content": [use]})
                sent = [*history, {"role": "user", "content": [result | MARKER]}]
                history.append({"role": "user", "content": [result]})
                body = {
                    "tools": tools,
                    "system": [text(f"It is {at(now)}.\n" * broken + handbook, True)],
                    "messages": sent,
                }
                size, new = 27_000 + 600 * turn, 600 if turn else 750
                yield call(now, body, 0, size) if broken or not now else call(now, body, size - new, new)


def short_requests() -> Iterator[Json]:
    """One question at a time to one of 200 system prompts, with no usage, some far enough apart to expire."""
    rng = Random(2)
    handbooks = [shop.policies(rng, 80, f"Branch {branch}") for branch in range(200)]
    for seconds in count():
        yield call(seconds, one_question(rng.choice(handbooks), notes(rng, 2)))


def transcripts() -> Iterator[Json]:
    """Claude Code conversations of 150 calls, each with two pauses that outlast the cache."""
    rng, seconds = Random(11), 0
    for session in count():
        shared, size, parent = {"sessionId": f"session-{session}", "cwd": "/shop", "version": "2.1.1"}, 0, None
        for turn in range(150):
            is_cold, added = turn % 60 == 0, 700 if turn else 20_000
            seconds += 900 if is_cold else 8
            usage = {"input_tokens": 3, "cache_read_input_tokens": 0 if is_cold else size}
            usage["cache_creation_input_tokens"] = (size := size + added) - usage["cache_read_input_tokens"]
            name, output = f"{session}-{turn}", notes(rng, 20)
            said = {"id": f"msg_{name}", "role": "assistant", "model": CLAUDE, "usage": usage}
            result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": name, "content": output}]}
            for line in (
                {"type": "assistant", "message": said | {"content": [text(notes(rng, 8))]}},
                {"type": "user", "message": result, "toolUseResult": {"stdout": output}},
            ):
                own = {"parentUuid": parent, "uuid": (parent := f"{name}-{line['type']}"), "timestamp": at(seconds)}
                yield shared | own | line


def changed_at_both_ends(lines: int, separator: str = "\n", start: int = 0) -> Iterator[Json]:
    middle = shop.policies(Random(3), lines).replace("\n", separator)
    for seconds in count(start):
        yield call(seconds, one_question(f"Run {seconds} begins. {middle} Run {seconds} ends.", "Is it consistent?"))


def thousands_of_blocks() -> Iterator[Json]:
    rng = Random(4)
    blocks = [text(notes(rng, 1)) for _ in range(5000)]
    for seconds in count():
        blocks[rng.randrange(len(blocks))] = text(notes(rng, 1))
        yield call(seconds, {"messages": [{"role": "user", "content": [*blocks, text("Summarise.", True)]}]})


def large_images() -> Iterator[Json]:
    rng = Random(5)
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sIIBBBBB", 13, b"IHDR", 2000, 1500, 8, 2, 0, 0, 0)
    messages: list[Json] = []
    for seconds in count():
        data = base64.b64encode(header + rng.randbytes(2_000_000)).decode()
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
        messages = messages * (len(messages) < 8) + [{"role": "user", "content": [image]}]
        yield call(seconds, {"messages": messages} | MARKER)
        messages.append({"role": "assistant", "content": "Noted."})


def sharing_nothing(billed: bool) -> Iterator[Json]:
    rng = Random(6)
    for seconds in count():
        words = " ".join(f"{rng.getrandbits(24):x}" for _ in range(200))
        yield call(seconds, one_question(words, f"Question {rng.getrandbits(64):x}?"), 0 if billed else None, plain=700)


def response_chain() -> Iterator[Json]:
    """One conversation whose history the server holds."""
    rng = Random(9)
    instructions = shop.policies(rng, 55)
    for turn in count():
        body = {"model": "gpt-5", "instructions": instructions, "input": f"{turn}. {shop.question(rng)}"}
        body |= {"previous_response_id": f"resp_{turn - 1}"} if turn else {}
        size = 1500 + 40 * turn
        usage = {"input_tokens": size, "input_tokens_details": {"cached_tokens": bool(turn) * (size - 40) // 128 * 128}}
        yield {"timestamp": at(turn), "request": body, "response": {"id": f"resp_{turn}", "usage": usage}}


def chats_with_gpt() -> Iterator[Json]:
    """Conversations of 30 turns on a 100 kB system prompt, with no usage, so that all text is counted."""
    rng, seconds = Random(10), count()
    system = {"role": "system", "content": shop.policies(rng, 850)}
    while True:
        messages = [system]
        for _ in range(30):
            messages = [*messages, {"role": "user", "content": notes(rng, 12)}]
            yield call(next(seconds), {"model": "gpt-4.1", "messages": messages})
            messages = [*messages, {"role": "assistant", "content": notes(rng, 3)}]


def sharing_one_system_prompt() -> Iterator[Json]:
    rng = Random(7)
    handbook = shop.policies(rng, 45)
    for seconds in count():
        yield call(seconds, one_question(handbook, shop.question(rng)))


def write(path: Path, records: Iterator[Json], megabytes: float = 1e6, requests: int | None = None) -> int:
    """Appends until either limit is reached, and returns the number of records."""
    written = 0
    with path.open("a") as log:
        for record in islice(records, requests):
            log.write(json.dumps(record) + "\n")
            written += 1
            if log.tell() >= megabytes * 1e6:
                break
    return written
