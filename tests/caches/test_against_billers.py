"""Each scheme against a biller that shares no code with it, on seeded random traffic."""

from dataclasses import replace
from random import Random
from string import ascii_lowercase

import pytest

from tests import billers
from tests.billers import Part
from tests.making import call, claude_bill, report

# With these rules and the rough vocabulary, the product too counts one token for a word and its line end.
WORDS_ARE_TOKENS = "[[rule]]\nminimum = 1024\ntoken_scale = 0.5\nrequest_tokens = 0\nmessage_tokens = 0\nctok = ''\n"
SEEDS = range(12)


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "rules.toml"
    path.write_text(WORDS_ARE_TOKENS)
    return path


def traffic(rng, gaps, ttls=(), in_part_edits=False):
    """Interleaved conversations that grow, branch and have their history edited, at awkward moments."""

    def said(role, count):
        return Part(role, tuple("".join(rng.choices(ascii_lowercase, k=5)) for _ in range(count)))

    instructions = [said("system", count) for count in (400, 700, 1500)]
    chats, at = [], 0
    for _ in range(25):
        at += rng.choice(gaps)
        if not chats or rng.random() < 0.25:
            parts = [*rng.sample(instructions, rng.randint(1, 2)), said("user", rng.choice((30, 500)))]
        else:
            parts = list(rng.choice(chats[-3:]))
            for _ in range(rng.choice((0, 1, 1, 1, 9, 10, 20, 21))):
                parts += [said("assistant", 8), said("user", rng.choice((6, 60)))]
        if rng.random() < 0.2:
            index = rng.randrange(len(parts))
            kept = parts[index].words[: rng.randrange(len(parts[index].words)) * in_part_edits]
            parts[index] = Part(parts[index].role, kept + said("", 40).words)
        chats.append(parts)
        markable = [index for index, part in enumerate(parts) if part.role != "assistant"]
        marked = sorted({rng.choice(markable[:2]), rng.choice(markable[-2:])})[rng.random() < 0.2 :] if ttls else []
        lives = sorted((rng.choice(ttls) for _ in marked), key=ttls.index, reverse=True)
        lives = dict(zip(marked, lives, strict=True))
        yield at, [replace(part, ttl=lives.get(index)) for index, part in enumerate(parts)]


def spelled(part):
    return "".join(f"{word}\n" for word in part.words)


def claude(rng):
    biller = billers.Claude()
    for at, parts in traffic(rng, (0.25, 0.75, 20, 150, 300, 301, 3000), ("5m", "1h")):
        blocks = [
            {"type": "text", "text": spelled(part)}
            | ({"cache_control": {"type": "ephemeral", "ttl": part.ttl}} if part.ttl else {})
            for part in parts
        ]
        system = sum(part.role == "system" for part in parts)
        messages = [{"role": p.role, "content": [b]} for p, b in zip(parts[system:], blocks[system:], strict=True)]
        bill = biller.bill(at, parts)
        split = {"ephemeral_1h_input_tokens": bill.long_write}
        usage = claude_bill(bill.read, bill.write, bill.input - bill.read - bill.write, cache_creation=split)
        yield at, {"model": "claude-sonnet-4-6", "system": blocks[:system], "messages": messages}, bill, usage


def gpt_5_6(rng):
    biller, ttl = billers.Gpt56(), rng.choice(("30m", "12h"))
    for at, parts in traffic(rng, (0.25, 0.75, 20, 900, 1800, 1801, 20_000), (ttl,)):
        explicit = rng.random() < 0.2
        parts = parts if explicit or rng.random() < 0.3 else [replace(part, ttl=None) for part in parts]
        items = [
            {"type": "input_text", "text": spelled(part)} | ({"prompt_cache_breakpoint": {}} if part.ttl else {})
            for part in parts
        ]
        body = {
            "model": "gpt-5.6-sol",
            "input": [{"role": part.role, "content": [item]} for part, item in zip(parts, items, strict=True)],
            "prompt_cache_options": {"ttl": ttl, "mode": "explicit" if explicit else "implicit"},
        }
        bill = biller.bill(at, parts, None if explicit else ttl)
        yield at, body, bill, openai_usage(bill)


def by_prefix(model, biller, gaps, in_part_edits):
    def requests(rng):
        billing = biller()
        for at, parts in traffic(rng, gaps, in_part_edits=in_part_edits):
            body = {"model": model, "messages": [{"role": part.role, "content": spelled(part)} for part in parts]}
            bill = billing.bill(at, parts)
            yield at, body, bill, openai_usage(bill)

    return requests


def openai_usage(bill):
    details = {"cached_tokens": bill.read, "cache_write_tokens": bill.write}
    details["cache_write_tokens_details"] = {"ttl_12h_tokens": bill.long_write}
    return {"usage": {"input_tokens": bill.input, "input_tokens_details": details}}


SCHEMES = {
    "markers": claude,
    "message ends": gpt_5_6,
    "prefix": by_prefix("gpt-4o", lambda: billers.AnyPrefix(128, 3600), (0.25, 0.75, 20, 1800, 3600, 3601), True),
    "whole units": by_prefix("deepseek-v4-flash", lambda: billers.WholeUnits(128), (5, 9000), False),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_prediction_is_the_bill_and_no_such_bill_is_unexplained(rules, scheme, seed):
    sent = list(SCHEMES[scheme](Random(seed)))
    predicted = report([call(at, body, url="") for at, body, _, _ in sent], rules=rules)
    billed = report([call(at, body, usage, url="") for at, body, _, usage in sent], rules=rules)
    bills = [{"input": bill.input, "read": bill.read, "write": bill.write} for _, _, bill, _ in sent]
    assert [item["predicted"] for item in predicted["requests"]] == bills
    assert [item["predicted"] for item in billed["requests"]] == bills
    assert predicted["summary"]["cost_usd"] == pytest.approx(billed["summary"]["cost_usd"])
    assert not [item["number"] for item in billed["requests"] if "unexplained" in item["causes"]]
